package amqpclient

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
)

// maxPEMSize is the largest certificate or key file, in bytes.
const maxPEMSize = 4 << 20

// Options returns what the URI's parameters ask for, by RabbitMQ's names, and like RabbitMQ
// ignores those that it does not know. It reads no file, and its errors quote no value.
func (u URI) Options() (options Options, err error) {
	number := func(name string, most int) int {
		n, bad := strconv.Atoi(u.Query.Get(name))
		if u.Query.Has(name) && (bad != nil || n < 0 || n > most) {
			err = fmt.Errorf("%s must be a number from 0 to %d", name, most)
		}
		return n
	}
	options.Heartbeat = time.Duration(number("heartbeat", math.MaxUint16)) * time.Second
	options.Timeout = time.Duration(number("connection_timeout", math.MaxInt32)) * time.Millisecond
	options.FrameMax = number("frame_max", math.MaxInt32)
	options.External = strings.EqualFold(u.Query.Get("auth_mechanism"), external)
	switch verify := u.Query.Get("verify"); {
	case verify != "" && verify != "verify_peer" && verify != "verify_none":
		err = errors.New("verify must be verify_peer or verify_none")
	case u.Query.Has("keyfile") && !u.Query.Has("certfile"):
		err = errors.New("keyfile needs a certfile")
	}
	return options, err
}

// NamesFiles reports whether TLSConfig reads from the disk.
func (u URI) NamesFiles() bool {
	return u.TLS && (u.Query.Has("cacertfile") || u.Query.Has("certfile"))
}

// TLSConfig returns the settings of TLS that the URI's parameters ask for, or nil for plain AMQP.
func (u URI) TLSConfig() (*tls.Config, error) {
	if !u.TLS {
		return nil, nil
	}
	config := &tls.Config{InsecureSkipVerify: u.Query.Get("verify") == "verify_none"}
	if name := u.Query.Get("server_name_indication"); name != "disable" {
		config.ServerName = name
	}
	files := map[string][]byte{}
	for _, parameter := range []string{"cacertfile", "certfile", "keyfile"} {
		if u.Query.Has(parameter) {
			var err error
			if files[parameter], err = readPEM(u.Query.Get(parameter)); err != nil {
				return nil, fmt.Errorf("%s: %w", parameter, err)
			}
		}
	}
	if roots, given := files["cacertfile"]; given {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, errors.New("cacertfile holds no certificate")
		}
	}
	if chain, given := files["certfile"]; given {
		key, apart := files["keyfile"]
		if !apart {
			key = chain
		}
		pair, err := tls.X509KeyPair(chain, key)
		if err != nil {
			return nil, fmt.Errorf("certfile and keyfile: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// readPEM refuses a pipe or a device, which might never end.
func readPEM(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxPEMSize {
		return nil, fmt.Errorf("%s is not a file of at most %d bytes", path, maxPEMSize)
	}
	return os.ReadFile(path)
}
