// Package profiles captures a broker's Go profiles over HTTP, and summarises and compares them.
package profiles

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	traceFile    = "trace.out"
	traceSeconds = 1
	// answerGrace is how long after a profile's period the broker may take to send it.
	answerGrace = 30 * time.Second
)

// kind is one of the profiles in a capture.
type kind struct{ name, endpoint string }

func (k kind) file() string { return k.name + ".pprof" }

func kinds() []kind {
	return []kind{{"cpu", "profile"}, {"alloc", "allocs"}, {"block", "block"}, {"mutex", "mutex"}}
}

// Source is a broker's HTTP port.
type Source struct{ url *url.URL }

// NewSource takes HOST:PORT or a URL. Without a login in it, it uses guest's.
func NewSource(address string) (Source, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	// Not quoted back: a password with a stray delimiter could lie in any part of it.
	if err != nil || parsed.Host == "" || !strings.HasPrefix(parsed.Scheme, "http") ||
		strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return Source{}, errors.New("the HTTP address must look like http://USER:PASSWORD@HOST:PORT, with the password percent-encoded")
	}
	if parsed.User == nil {
		parsed.User = url.UserPassword("guest", "guest")
	}
	return Source{parsed}, nil
}

// Capture writes the profiles, each over the given seconds, and a trace into dir. They are taken
// in three turns, so that the cost of the others does not show in the CPU profile or the trace.
func (s Source) Capture(ctx context.Context, seconds int, dir string, progress io.Writer) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	cpu, others := kinds()[0], kinds()[1:]
	fmt.Fprintf(progress, "CPU profile, %d s\n", seconds)
	if err := s.fetch(ctx, cpu.endpoint, seconds, filepath.Join(dir, cpu.file())); err != nil {
		return err
	}
	fmt.Fprintf(progress, "allocation, block and mutex profiles, %d s\n", seconds)
	var together errgroup.Group
	for _, k := range others {
		together.Go(func() error { return s.fetch(ctx, k.endpoint, seconds, filepath.Join(dir, k.file())) })
	}
	if err := together.Wait(); err != nil {
		return err
	}
	fmt.Fprintf(progress, "trace, %d s\n", traceSeconds)
	return s.fetch(ctx, "trace", traceSeconds, filepath.Join(dir, traceFile))
}

func (s Source) fetch(ctx context.Context, endpoint string, seconds int, path string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second+answerGrace)
	defer cancel()
	address := s.url.JoinPath("debug/pprof", endpoint)
	address.RawQuery = fmt.Sprintf("seconds=%d", seconds)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach %s: %w", s.url.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return fmt.Errorf("reading %s from %s: %w", endpoint, s.url.Host, err)
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%s refused the login of %q", s.url.Host, s.url.User.Username())
	case response.StatusCode != http.StatusOK:
		reason, _, _ := strings.Cut(string(body), "\n")
		return fmt.Errorf("%s answered %s for /debug/pprof/%s: %.100s", s.url.Host, response.Status, endpoint, reason)
	}
	return os.WriteFile(path, body, 0o644)
}
