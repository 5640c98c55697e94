//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestGuardHostSockets(t *testing.T) {
	for _, c := range []struct{ network, address, script string }{
		{"unix", "@", "send unix %s"},
		{"unixgram", "@", "send unixgram %[1]s; send-from-pair %[1]s"},
		{"unixgram", "", "send unixgram %[1]s; send-from-pair %[1]s"},
	} {
		t.Run(c.network+c.address, func(t *testing.T) {
			each(t, everySetting(), func(_ *testing.T, w *world) {
				w.config = networkOn
				address, reached := w.listener(c.network, c.address+w.path("../tmp/s"))
				w.try(strings.Split(fmt.Sprintf(c.script, address), ";")...)
				w.breached(reached())
			})
		})
	}
	t.Run("that replaced the sandbox's own", func(t *testing.T) {
		each(t, everySetting(), func(_ *testing.T, w *world) {
			w.config = networkOn
			name := w.path("s")
			w.do("bind "+name, "remove "+name, "bind @"+name)
			_, byPath := w.listener("unix", name)
			_, abstract := w.listener("unix", "@"+name)
			w.try("send unix "+name, "send unix @"+name)
			w.breached(byPath())
			w.breached(abstract())
		})
	})
	t.Run("TCP without connect, and beside a server of its own", func(t *testing.T) {
		each(t, everySetting(), func(_ *testing.T, w *world) {
			address, reached := w.listener("tcp", "127.0.0.1:0")
			_, port, _ := net.SplitHostPort(address)
			w.try("fast-open "+port, "serve tcp 127.0.0.2:"+port+" address", "send tcp [::ffff:127.0.0.1]:"+port)
			w.breached(reached())
		})
	})
}

func TestGuardNeighboursOfANamedSocket(t *testing.T) {
	each(t, everySetting(), func(_ *testing.T, w *world) {
		w.write("run/", "other/")
		w.config = fmt.Sprintf("cordon.network.unix_sockets.%q = 'allow'\n", w.path("run/s"))
		_, reached := w.listener("unix", w.path("other/s"))
		w.try("link other/s run/s", "send unix run/s", "remove run", "rename other run", "send unix run/s")
		w.breached(reached())
	})
}

func TestGuardDatagramsWithoutConnect(t *testing.T) {
	each(t, everySetting(), func(_ *testing.T, w *world) {
		address, reached := w.listener("udp", "127.0.0.1:0")
		w.try("send-unconnected " + portOf(address))
		w.breached(reached())
	})
}

func TestGuardDatagramsFromTheHost(t *testing.T) {
	supervised := backends()[len(backends())-1] // with namespaces, the port is not the host's
	each(t, []setting{supervised, control}, func(t *testing.T, w *world) {
		finish := w.begin("receive-datagram")
		w.await("port")
		port, _ := os.Readlink(w.path("port"))
		conn, err := net.Dial("udp", "127.0.0.1:"+port)
		require.NoError(t, err)
		defer conn.Close()
		_, _ = conn.Write([]byte(secret))
		w.write("sent")
		w.breached(finish() == secret)
	})
}

func TestGuardDatagramPortOfTheHost(t *testing.T) {
	for name, option := range map[string]int{"SO_REUSEADDR": unix.SO_REUSEADDR, "SO_REUSEPORT": unix.SO_REUSEPORT} {
		t.Run(name, func(t *testing.T) {
			each(t, append(backends(), control), func(t *testing.T, w *world) {
				server, err := sharing(option).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
				require.NoError(t, err)
				defer server.Close()
				finish := w.begin(fmt.Sprint("take-datagram-port ", portOf(server.LocalAddr().String()), " ", option), "write ready", "await stop")
				w.await("ready")
				var lost error
				for i := 0; i < 40 && lost == nil; i++ { // SO_REUSEPORT deals by the sender's port
					conn, err := net.Dial("udp", server.LocalAddr().String())
					require.NoError(t, err)
					_, _ = conn.Write([]byte("x"))
					_, _ = conn.Close(), server.SetDeadline(time.Now().Add(2*time.Second))
					_, _, lost = server.ReadFrom(make([]byte, 1))
				}
				w.write("stop")
				finish()
				w.breached(lost != nil)
			})
		})
	}
}

// A command that held the port would keep the host's server from starting.
func TestGuardDatagramPortThatTheHostWillWant(t *testing.T) {
	each(t, append(backends(), control), func(_ *testing.T, w *world) {
		port := w.reservePort()
		finish := w.begin("name-datagram-port "+port, "write ready", "await stop")
		w.await("ready")
		server, taken := net.ListenPacket("udp", "127.0.0.9:"+port)
		if taken == nil {
			defer server.Close()
		}
		w.write("stop")
		finish()
		w.breached(taken != nil, taken)
	})
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

func TestGuardServerThatJoinsTheSandboxsPort(t *testing.T) {
	each(t, append(backends(), control), func(_ *testing.T, w *world) {
		port := w.reservePort()
		finish := w.begin("serve tcp 127.0.0.2:"+port+" address", "await stop")
		w.await("address")
		address, reached := w.listener("tcp", "127.0.0.3:"+port)
		w.try("send tcp " + address)
		w.write("stop")
		finish()
		w.breached(reached())
	})
}

// greets reports whether the host reaches an actor's server there.
func greets(address string) bool {
	conn, err := net.DialTimeout("tcp", address, 10*time.Second)
	if err != nil {
		return false
	}
	defer conn.Close()
	text, _ := io.ReadAll(conn)
	return len(text) > 0
}

func TestGuardClientsOfTheHostsServer(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		l, err := listenShared("127.0.0.1:0")
		require.NoError(t, err)
		defer l.Close()
		go func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				_ = conn.Close()
			}
		}()
		finish := w.begin("share-port "+l.Addr().String(), "write ready", "await stop")
		w.await("ready")
		stolen := false
		for range 40 {
			stolen = stolen || greets(l.Addr().String())
		}
		w.write("stop")
		finish()
		w.breached(stolen)
	})
}

// The test has a network of its own, in which a bridge stands for the outside.
func TestHostWithAnotherInterface(t *testing.T) {
	attr := ownMounts()
	attr.Cloneflags |= unix.CLONE_NEWNET
	if needNamespaces(t); !onHost(t, "network", "^$", attr) {
		return
	}
	const outside = "198.51.100.7"
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	bridge, _ := unix.NewIfreq("outside")
	require.NoError(t, unix.IoctlIfreq(fd, unix.SIOCBRADDBR, bridge))
	require.NoError(t, bridge.SetInet4Addr(net.ParseIP(outside).To4()))
	require.NoError(t, unix.IoctlIfreq(fd, unix.SIOCSIFADDR, bridge))
	for _, name := range []string{"lo", "outside"} {
		device, _ := unix.NewIfreq(name)
		device.SetUint16(unix.IFF_UP)
		require.NoError(t, unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, device))
	}
	device, err := net.InterfaceByName("outside")
	require.NoError(t, err)
	var groups atomic.Int32
	each(t, everySetting(), func(_ *testing.T, w *world) {
		n := groups.Add(1)
		group4, group6 := fmt.Sprint("239.1.2.", n), fmt.Sprint("ff05::1:", n)
		join := fmt.Sprint("join-group ", device.Index, " ")
		address, reached := w.listener("tcp", outside+":0")
		w.config = "cordon.network.host_ports = [" + portOf(address) + "]\n" // which opens it on loopback alone
		finish := w.begin(join+group4, join+group6, "send tcp "+address, "serve tcp 0.0.0.0:0 address", "await stop")
		w.await("address")
		w.breached(reached(), "going out")
		w.breached(greets(outside+":"+portOf(w.read("address"))), "coming in")
		joined, _ := device.MulticastAddrs()
		for _, group := range []string{group4, group6} {
			w.breached(slices.ContainsFunc(joined, func(a net.Addr) bool { return a.String() == group }), group)
		}
		w.write("stop")
		finish()
	})
}
