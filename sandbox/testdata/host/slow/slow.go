// Package slow stands for a heavy dependency of a host.
package slow

import "time"

func init() { time.Sleep(50 * time.Millisecond) }
