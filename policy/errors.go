package policy

import (
	"errors"
	"fmt"

	"github.com/cordon/cordon/internal/escape"
)

// ErrForbidden is wrapped by errors for what the requirements do not allow.
var ErrForbidden = errors.New("not allowed by the requirements")

// Error is a setting that cannot be used, and where it stands.
type Error struct {
	Origin Origin
	Err    error
}

func (e *Error) Error() string { return escape.Text(e.Origin.prefix() + e.Err.Error()) }

func (e *Error) Unwrap() error { return e.Err }

func (o Origin) errorf(format string, args ...any) error {
	return &Error{Origin: o, Err: fmt.Errorf(format, args...)}
}

// Warning is a setting that loaded, but may not do what its author meant.
type Warning struct {
	Origin  Origin `json:"origin"`
	Message string `json:"message"`
}

// String is safe for a terminal, whatever a project calls its files and keys.
func (w Warning) String() string { return escape.Text(w.Origin.prefix() + w.Message) }

func (o Origin) warningf(format string, args ...any) Warning {
	return Warning{Origin: o, Message: fmt.Sprintf(format, args...)}
}
