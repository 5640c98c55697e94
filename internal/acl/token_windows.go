package acl

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// RestrictedToken returns this process's token without its privileges or an
// administrator's groups, able to write only where one of sids may. Windows
// itself will not start a program unless Everyone and the logon session count too.
func RestrictedToken(sids []string) (windows.Token, error) {
	token, err := restrictedToken(sids)
	if err != nil {
		return 0, fmt.Errorf("making a restricted token: %w", err)
	}
	return token, nil
}

func restrictedToken(sids []string) (restricted windows.Token, err error) {
	const (
		noPrivileges, limitedUser, writeRestricted = 0x1, 0x4, 0x8

		everyone = "S-1-1-0"
		access   = windows.TOKEN_DUPLICATE | windows.TOKEN_QUERY | windows.TOKEN_ASSIGN_PRIMARY | windows.TOKEN_ADJUST_DEFAULT
	)
	if len(sids) == 0 {
		return 0, errors.New("there is no SID to restrict it to")
	}
	var own windows.Token
	if err := windows.OpenProcessToken(windows.CurrentProcess(), access, &own); err != nil {
		return 0, err
	}
	defer own.Close()
	groups, err := own.GetTokenGroups()
	if err != nil {
		return 0, err
	}
	names := append(slices.Clone(sids), everyone)
	for _, group := range groups.AllGroups() {
		if group.Attributes&windows.SE_GROUP_LOGON_ID == windows.SE_GROUP_LOGON_ID {
			names = append(names, group.Sid.String())
		}
	}
	restricting := make([]windows.SIDAndAttributes, len(names))
	for i, name := range names {
		if restricting[i].Sid, err = windows.StringToSid(name); err != nil {
			return 0, err
		}
	}
	ok, _, err := windows.NewLazySystemDLL("advapi32.dll").NewProc("CreateRestrictedToken").Call(
		uintptr(own), noPrivileges|limitedUser|writeRestricted, 0, 0, 0, 0,
		uintptr(len(restricting)), uintptr(unsafe.Pointer(&restricting[0])), uintptr(unsafe.Pointer(&restricted)))
	if uint32(ok) == 0 {
		return 0, err
	}
	if err := shareNewObjects(restricted, sids[0]); err != nil {
		return 0, errors.Join(err, restricted.Close())
	}
	return restricted, nil
}

// shareNewObjects adds sid to the list that a command's own pipes, events and
// child processes are born with. Otherwise it could not write to them.
func shareNewObjects(token windows.Token, sid string) error {
	user, err := token.GetTokenUser()
	if err != nil {
		return err
	}
	descriptor, err := windows.SecurityDescriptorFromString(fmt.Sprintf("D:(A;;GA;;;SY)(A;;GA;;;%s)(A;;GA;;;%s)", user.User.Sid, sid))
	if err != nil {
		return err
	}
	dacl, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	return windows.SetTokenInformation(token, windows.TokenDefaultDacl, (*byte)(unsafe.Pointer(&dacl)), uint32(unsafe.Sizeof(dacl)))
}
