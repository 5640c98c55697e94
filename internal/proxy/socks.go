package proxy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"slices"
)

// SOCKS5 is RFC 1928, and its credentials are RFC 1929. Only CONNECT is served.
const (
	socksVersion       = 5
	credentialsVersion = 1
	socksConnect       = 1

	methodOpen        = 0
	methodCredentials = 2
	methodNone        = 0xff

	addressIPv4 = 1
	addressName = 3
	addressIPv6 = 4

	socksSucceeded       = 0
	socksNotAllowed      = 2
	socksHostUnreachable = 4
	socksBadCommand      = 7
	socksBadAddress      = 8
)

var errNotServed = errors.New("not a SOCKS5 request that is served")

func (s *Server) serveSOCKS(c *client) {
	in := bufio.NewReaderSize(c, 512)
	req, err := readSOCKS(in, c)
	if err != nil {
		return
	}
	s.tunnel(c, in, req, func(err error) []byte {
		if _, refused := errors.AsType[*Refusal](err); refused {
			return socksReply(socksNotAllowed)
		} else if err != nil {
			return socksReply(socksHostUnreachable)
		}
		return socksReply(socksSucceeded)
	})
}

// readSOCKS takes a client through the handshake, and reads no byte past its request. It leaves
// the last reply to its caller, unless it fails.
func readSOCKS(in io.Reader, out io.Writer) (req request, err error) {
	h := handshake{in: in, out: out}

	h.expect(socksVersion)
	switch offered := h.counted(); {
	case slices.Contains(offered, methodCredentials): // they name the command, and grant nothing
		h.send(socksVersion, methodCredentials)
		h.expect(credentialsVersion)
		req.client = string(h.counted())
		h.counted() // the password
		h.send(credentialsVersion, socksSucceeded)
	case slices.Contains(offered, methodOpen):
		h.send(socksVersion, methodOpen)
	default:
		h.refuse(socksVersion, methodNone)
	}

	h.expect(socksVersion)
	command := h.next(2)[0] // and a reserved byte
	switch h.next(1)[0] {
	case addressIPv4:
		req.untrustedHost = netip.AddrFrom4([4]byte(h.next(4))).String()
	case addressIPv6:
		req.untrustedHost = netip.AddrFrom16([16]byte(h.next(16))).String()
	case addressName:
		req.untrustedHost = string(h.counted())
	default:
		h.refuse(socksReply(socksBadAddress)...)
	}
	req.port = binary.BigEndian.Uint16(h.next(2))
	if command != socksConnect {
		h.refuse(socksReply(socksBadCommand)...)
	}
	return req, h.err
}

// socksReply gives 0.0.0.0:0 as the bound address, which is the host's business.
func socksReply(code byte) []byte {
	return []byte{socksVersion, code, 0, addressIPv4, 0, 0, 0, 0, 0, 0}
}

// handshake keeps its first error. From then on it reads zeros and sends nothing.
type handshake struct {
	in  io.Reader
	out io.Writer
	err error
}

func (h *handshake) next(n byte) []byte {
	data := make([]byte, n)
	if h.err == nil {
		_, h.err = io.ReadFull(h.in, data)
	}
	return data
}

// counted reads a length and then that many bytes.
func (h *handshake) counted() []byte { return h.next(h.next(1)[0]) }

func (h *handshake) expect(version byte) {
	if got := h.next(1)[0]; h.err == nil && got != version {
		h.err = errNotServed
	}
}

func (h *handshake) send(message ...byte) {
	if h.err == nil {
		_, h.err = h.out.Write(message)
	}
}

func (h *handshake) refuse(message ...byte) {
	if h.send(message...); h.err == nil {
		h.err = errNotServed
	}
}
