package mesh

import (
	"bufio"
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// stretching slows the guessing of a secret by whoever has seen its public key.
	stretching = 100_000
	bufferSize = 256 << 10
)

// ErrSecret is what both ends find when they were given different secrets.
var ErrSecret = errors.New("the two nodes do not have the same cluster secret")

// secure returns the settings of both ends. Every node derives one key from the secret, and
// talks only to those that prove they hold it too.
func secure(secret string) (*tls.Config, error) {
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("leveret cluster"), stretching, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	public := key.Public().(ed25519.PublicKey)
	certificate, err := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), public, key)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
		InsecureSkipVerify: true, // there is no authority: the key itself is checked
		VerifyConnection: func(state tls.ConnectionState) error {
			if !public.Equal(state.PeerCertificates[0].PublicKey) {
				return ErrSecret
			}
			return nil
		},
	}, err
}

// explain names the cause on the end that was only sent an alert.
func explain(err error) error {
	if remote, ok := errors.AsType[*net.OpError](err); ok && remote.Op == "remote error" && remote.Err.Error() == "tls: bad certificate" {
		return ErrSecret
	}
	return err
}

// socket lies under TLS, which would otherwise make a system call for each 16 KiB.
type socket struct {
	net.Conn
	in      *bufio.Reader // nil until it carries a link
	out     *bufio.Writer
	writing sync.Mutex // a read may send an alert
	silence time.Duration
}

// carryLink starts buffering, and fails a read when nothing comes for too long.
func (s *socket) carryLink(silence time.Duration) {
	s.in, s.out, s.silence = bufio.NewReaderSize(patient{s}, bufferSize), bufio.NewWriterSize(s.Conn, bufferSize), silence
}

type patient struct{ *socket }

// Read looks twice, since a deadline also passes while this process is held up and data waits for it.
func (p patient) Read(dst []byte) (count int, err error) {
	for _, wait := range []time.Duration{p.silence, leastBeat} {
		if err = p.SetReadDeadline(time.Now().Add(wait)); err == nil {
			count, err = p.Conn.Read(dst)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return count, err
		}
	}
	return 0, fmt.Errorf("nothing came for %s", p.silence)
}

func (s *socket) Read(dst []byte) (int, error) {
	if s.in == nil {
		return s.Conn.Read(dst)
	}
	return s.in.Read(dst)
}

func (s *socket) Write(src []byte) (int, error) {
	if s.out == nil {
		return s.Conn.Write(src)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.out.Write(src)
}

func (s *socket) flush() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.out.Flush()
}
