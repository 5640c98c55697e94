package policy

import (
	"io/fs"
	"os"
)

// refuseShut fails for a directory that a command could have shut with chmod.
// The next could open it again, and what the links and pointers in it lead to
// would be neither protected nor hidden.
func (l *layout) refuseShut(dir string) error {
	const ownerMayList = fs.FileMode(0o500)
	e := l.at(dir)
	if info, err := os.Lstat(dir); err != nil || info.Mode()&ownerMayList == ownerMayList || !isOwn(info) || e.Access != Write {
		return nil
	}
	return e.Origin.errorf("cannot look into %q for what must be protected: run chmod u+rx on it, or remove it", dir)
}

// refuseBlindSpots is refuseShut for each directory that has kept a path from being resolved.
func (l *layout) refuseBlindSpots() error {
	for _, dir := range l.files.Unsearchable() {
		if err := l.refuseShut(dir); err != nil {
			return err
		}
	}
	return nil
}
