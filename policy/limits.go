package policy

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Limits are caps on one command. Zero is no cap.
type Limits struct {
	Processes int           `json:"processes"`
	Memory    int64         `json:"memory"`    // bytes
	FileSize  int64         `json:"file_size"` // bytes
	WallTime  time.Duration `json:"wall_time"`
}

// Limits returns the caps on each command.
func (p *Policy) Limits() Limits { return p.limits }

// exceed reports whether any cap is higher than old's, or gone.
func (l Limits) exceed(old Limits) bool {
	return raises(old.Processes, l.Processes) || raises(old.Memory, l.Memory) || raises(old.FileSize, l.FileSize) || raises(old.WallTime, l.WallTime)
}

func raises[T ~int | ~int64](old, now T) bool { return old != 0 && (now == 0 || now > old) }

func readLimits(r *reader, table *node) Limits {
	get := r.table(table).Get
	return Limits{
		Processes: int(r.int(get("processes"), 0, math.MaxInt32)),
		Memory:    r.size(get("memory")),
		FileSize:  r.size(get("file_size")),
		WallTime:  r.duration(get("wall_time")),
	}
}

// size reads a count of bytes, or text such as "512M", "1.5 GiB" or "2GB".
func (r *reader) size(n *node) int64 {
	if n == nil {
		return 0
	}
	text, ok := n.Value.(string)
	if !ok {
		return r.int(n, 0, math.MaxInt64)
	}
	text = strings.ToLower(strings.TrimSpace(text))
	number := strings.TrimRight(text, "kmgtib ")
	bytes, err := strconv.ParseFloat(number, 64)
	unit := strings.TrimSpace(text[len(number):])
	if unit != "" && unit != "b" {
		power := float64(strings.IndexByte("kmgt", unit[0]) + 1)
		switch {
		case power > 0 && (unit[1:] == "" || unit[1:] == "ib"):
			bytes *= math.Pow(1024, power)
		case power > 0 && unit[1:] == "b":
			bytes *= math.Pow(1000, power)
		default:
			bytes = -1
		}
	}
	// A fraction of a byte would round to zero, which is no cap.
	if valid := err == nil && (bytes == 0 || bytes >= 1 && bytes < math.MaxInt64); !valid {
		r.want(n, `a number of bytes, or a size such as "512MiB" or "2GB"`)
		return 0
	}
	return int64(bytes)
}

// duration reads whole seconds, or text such as "90s" or "1h30m".
func (r *reader) duration(n *node) time.Duration {
	if n == nil {
		return 0
	}
	text, ok := n.Value.(string)
	if !ok {
		return time.Duration(r.int(n, 0, math.MaxInt32)) * time.Second
	}
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d < 0 {
		r.want(n, `a number of seconds, or a time such as "90s" or "1h30m"`)
	}
	return d
}
