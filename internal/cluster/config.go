package cluster

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"leveret.example/leveret/internal/catalog"
)

const (
	// DefaultSilence leaves time to elect a leader within two seconds.
	DefaultSilence = time.Second

	minSecretSize = 16
	maxSecretSize = 4096
)

// Config says which cluster a node belongs to.
type Config struct {
	Node string
	// Peers gives addresses by name, this node's among them. They win over those in the catalog.
	Peers   map[string]string
	Secret  string
	Silence time.Duration // after which a node counts as down; zero for the default

	Listener net.Listener // nil to listen on the node's own entry
}

// ParsePeers reads a list such as n1=10.0.0.1:25672,n2=10.0.0.2:25672.
func ParsePeers(list string) (map[string]string, error) {
	peers, names := map[string]string{}, map[string]string{}
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		name, address, found := strings.Cut(item, "=")
		name, address = strings.TrimSpace(name), strings.TrimSpace(address)
		switch {
		case !found:
			return nil, fmt.Errorf("%q is not NAME=HOST:PORT", item)
		case peers[name] != "":
			return nil, fmt.Errorf("node %s is listed twice", name)
		case names[address] != "":
			return nil, fmt.Errorf("nodes %s and %s have the same address", names[address], name)
		case len(peers) == catalog.MaxMembers:
			return nil, fmt.Errorf("a cluster has at most %d nodes", catalog.MaxMembers)
		}
		if err := catalog.CheckNode(name, address); err != nil {
			return nil, err
		}
		peers[name], names[address] = address, name
	}
	if len(peers) == 0 {
		return nil, errors.New("no node is listed")
	}
	return peers, nil
}

// ReadSecret returns the words of a file, whatever white space and byte order mark an editor has added.
func ReadSecret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSecretSize+1))
	secret := strings.Join(strings.Fields(strings.TrimPrefix(string(data), "\uFEFF")), " ")
	if err == nil && (len(secret) < minSecretSize || len(data) > maxSecretSize) {
		err = fmt.Errorf("the secret in %s must be %d to %d bytes long", path, minSecretSize, maxSecretSize)
	}
	return secret, err
}
