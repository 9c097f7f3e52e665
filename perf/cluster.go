package perf

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"leveret.example/leveret/perf/process"
)

const maxNodes = 7

// startNodes returns the first node, which the load connects to, and keeps the others in r.
func (r *running) startNodes(ctx context.Context, cores []int, count int) (*process.Child, error) {
	secret := filepath.Join(r.DataDir, "secret")
	peers, err := freePeers(count)
	if err = errors.Join(err, os.WriteFile(secret, []byte(rand.Text()), 0o600)); err != nil {
		return nil, err
	}
	// Each node waits for the others, so one that fails must end them all.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	nodes := make([]*process.Child, count)
	var starting sync.WaitGroup
	for i := range nodes {
		starting.Go(func() {
			b, name := r.broker, fmt.Sprint("n", i+1)
			b.DataDir = filepath.Join(r.DataDir, name)
			line := append(b.arguments(), "--node", name, "--peers", peers, "--cluster-secret-file", secret)
			var err error
			if nodes[i], err = process.Start(ctx, cores, r.binary, line...); err != nil {
				cancel(err)
			}
		})
	}
	starting.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, errors.Join(err, stopAll(nodes))
	}
	r.others = nodes[1:]
	return nodes[0], nil
}

func freePeers(count int) (string, error) {
	var peers []string
	for i := range count {
		listener, err := net.Listen("tcp", anyLoopbackPort)
		if err != nil {
			return "", err
		}
		defer listener.Close()
		peers = append(peers, fmt.Sprint("n", i+1, "=", listener.Addr()))
	}
	return strings.Join(peers, ","), nil
}

func stopAll(children []*process.Child) (err error) {
	for _, child := range children {
		if child != nil {
			err = errors.Join(err, child.Stop())
		}
	}
	return err
}
