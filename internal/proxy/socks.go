package proxy

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/armon/go-socks5"
)

const (
	socksVersion    = 5
	maxSOCKSMessage = 513 // credentials are the longest

	socksSucceeded       = 0
	socksNotAllowed      = 2
	socksHostUnreachable = 4
	socksBadCommand      = 7
	socksNoMethod        = 0xff
)

// serveSOCKS uses the library for the messages only. Its server would resolve a name before
// asking whether it is allowed.
func (s *Server) serveSOCKS(c *client, in *bufio.Reader) {
	user, err := greetSOCKS(c, in)
	if err != nil {
		return
	}
	message, err := socks5.NewRequest(in)
	if err != nil {
		return
	}
	if message.Command != socks5.ConnectCommand {
		_, _ = c.Write(socksReply(socksBadCommand))
		return
	}
	req := request{client: user, untrustedHost: message.DestAddr.FQDN, port: uint16(message.DestAddr.Port)}
	if message.DestAddr.IP != nil {
		req.untrustedHost = message.DestAddr.IP.String()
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

// greetSOCKS takes credentials whenever the client offers them, and returns the user name.
func greetSOCKS(out io.Writer, in io.Reader) (string, error) {
	var header [2]byte // the version, and the number of methods
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return "", err
	}
	offered := make([]byte, header[1])
	if _, err := io.ReadFull(in, offered); err != nil {
		return "", err
	}
	for _, method := range []socks5.Authenticator{socks5.UserPassAuthenticator{Credentials: anyone{}}, socks5.NoAuthAuthenticator{}} {
		if slices.Contains(offered, method.GetCode()) {
			auth, err := method.Authenticate(in, out)
			if err != nil {
				return "", err
			}
			return auth.Payload["Username"], nil
		}
	}
	_, _ = out.Write([]byte{socksVersion, socksNoMethod})
	return "", socks5.NoSupportedAuth
}

type anyone struct{}

func (anyone) Valid(string, string) bool { return true }

// socksReply gives 0.0.0.0:0 as the bound address, which is the host's business.
func socksReply(code byte) []byte { return []byte{socksVersion, code, 0, 1, 0, 0, 0, 0, 0, 0} }
