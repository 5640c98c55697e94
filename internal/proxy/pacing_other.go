//go:build !linux

package proxy

import "net"

func unpace(net.Conn) {}
