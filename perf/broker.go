package perf

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/perf/process"
)

// Role is the part that a broker plays in a report.
type Role string

// The roles. All but a peer are also the broker's name.
const (
	RoleLeveret Role = "leveret"
	RoleApart   Role = "apart"
	RoleRelay   Role = "relay"
	RolePeer    Role = "peer"
)

// anyLoopbackPort is where every server that is started here listens.
const anyLoopbackPort = "127.0.0.1:0"

// Peer is a broker that is already running.
type Peer struct {
	Name, URI string
	// PID, if it is known, lets the peer be pinned and its CPU time and memory be read.
	PID int
	// DataDir, if it is known, lets its files be dropped from the page cache.
	DataDir string
	// TLSURI, if it is known, lets it run the scenarios that use TLS.
	TLSURI string
	// CAFile holds the certificates that vouch for it. Empty means the system's roots.
	CAFile string
}

// PeerDetails is what else is known of the peers, by name.
type PeerDetails struct {
	PIDs              map[string]int
	DataDirs, CAFiles map[string]string
	// TLSURIs are NAME=URI pairs.
	TLSURIs []string
}

// ParsePeers reads NAME=URI pairs, and adds to each its details.
func ParsePeers(pairs []string, details PeerDetails) ([]Peer, error) {
	tlsURIs := map[string]string{}
	for _, pair := range details.TLSURIs {
		name, uri, err := cutPeer(pair)
		if err != nil {
			return nil, err
		}
		tlsURIs[name] = uri
	}
	var peers []Peer
	named := map[string]bool{}
	for _, pair := range pairs {
		name, uri, err := cutPeer(pair)
		if err != nil {
			return nil, err
		}
		if named[name] || Role(name) == RoleApart || Role(name) == RoleRelay {
			return nil, fmt.Errorf("the name %q is taken: give the peer another", name)
		}
		named[name] = true
		peers = append(peers, Peer{Name: name, URI: uri, PID: details.PIDs[name], DataDir: details.DataDirs[name],
			TLSURI: tlsURIs[name], CAFile: details.CAFiles[name]})
	}
	for _, names := range []iter.Seq[string]{
		maps.Keys(details.PIDs), maps.Keys(details.DataDirs), maps.Keys(details.CAFiles), maps.Keys(tlsURIs),
	} {
		for name := range names {
			if !named[name] {
				return nil, fmt.Errorf("no peer is named %q", name)
			}
		}
	}
	return peers, nil
}

func cutPeer(pair string) (name, uri string, err error) {
	name, uri, found := strings.Cut(pair, "=")
	if !found || name == "" || strings.ContainsAny(name, ":/@") { // not quoted, since it may hold a password
		err = errors.New("a peer is given as NAME=URI, such as rabbitmq=amqp://localhost:5673")
	}
	return name, uri, err
}

func (p Peer) dial(ctx context.Context) (*amqpclient.Conn, error) {
	uri, uriErr := amqpclient.ParseURI(p.URI)
	trust, trustErr := bench.Trusting(p.CAFile)
	if err := cmp.Or(uriErr, trustErr); err != nil {
		return nil, err
	}
	return amqpclient.Dial(ctx, uri, amqpclient.Options{Name: "leveret perf", TLS: trust})
}

// identify checks all that was said of the peer, and returns its product and version.
func (p Peer) identify(ctx context.Context) (string, error) {
	if p.PID != 0 {
		if _, err := process.CPUTime(p.PID); err != nil {
			return "", err
		}
	}
	if p.DataDir != "" {
		if _, err := os.ReadDir(p.DataDir); err != nil {
			return "", err
		}
	}
	if p.TLSURI != "" {
		if err := p.tryTLS(ctx); err != nil {
			return "", err
		}
	}
	connection, err := p.dial(ctx)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	return connection.Broker(), nil
}

// broker is a peer, or with a binary a process that is started anew for each run.
type broker struct {
	Peer
	role       Role
	binary     string
	shards     int    // zero for the default
	configFile string // set for a fresh one that speaks TLS
}

func freshBroker(role Role, binary string) broker {
	return broker{Peer: Peer{Name: string(role)}, role: role, binary: binary}
}

// shardedBrokers returns a fresh Leveret for each distinct count of shards.
func shardedBrokers(binary string, counts []int) (brokers []broker) {
	for _, shards := range slices.Compact(slices.Sorted(slices.Values(counts))) {
		b := freshBroker(RoleLeveret, binary)
		b.Name, b.shards = fmt.Sprint("shards-", shards), shards
		brokers = append(brokers, b)
	}
	return brokers
}

func (b broker) isFresh() bool { return b.binary != "" }

func (b broker) arguments() []string {
	if b.role == RoleRelay {
		return []string{"perf", "relay", "--amqp", anyLoopbackPort}
	}
	serve := []string{"serve", "--amqp", anyLoopbackPort, "--http", anyLoopbackPort, "--data", b.DataDir}
	if b.configFile != "" {
		serve = append(serve, "--config", b.configFile)
	}
	if b.role == RoleApart {
		return append(serve, "--shards", "3", "--placement=apart")
	}
	if b.shards != 0 {
		return append(serve, fmt.Sprint("--shards=", b.shards))
	}
	return serve
}

// cannotRun says why the broker sits a scenario out, or nothing.
func (b broker) cannotRun(s Scenario) string {
	switch {
	case b.role == RoleApart && s.Nodes > 1:
		return "a cluster places queues by their ids"
	case b.isFresh():
	case s.Measure == MeasureStart:
		return "a running broker is never restarted"
	case s.Measure == MeasureIdle && b.PID == 0:
		return "its process id was not given"
	case s.Cold && b.DataDir == "":
		return "its data folder was not given"
	case s.TLS && b.TLSURI == "":
		return "its amqps URI was not given"
	}
	return ""
}

// commitOf returns the commit that a binary was built from, with "+changes" if the tree had any.
func commitOf(binary string) (string, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", err
	}
	commit, changes := "an unknown commit", ""
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = fmt.Sprintf("%.12s", setting.Value)
		} else if setting.Key == "vcs.modified" && setting.Value == "true" {
			changes = "+changes"
		}
	}
	return commit + changes, nil
}
