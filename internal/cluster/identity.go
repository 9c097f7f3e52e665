package cluster

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"leveret.example/leveret/internal/cluster/mesh"
	"leveret.example/leveret/shard/store"
)

const identitySeries = "cluster"

// identity is whose a data folder is. Its field names are a stored format.
type identity struct {
	Node, Cluster string
	Life          uint64
	Founding      bool                `json:",omitempty"` // the node has yet to give the cluster its first definitions
	Salvaged      uint64              `json:",omitempty"` // the life that Salvage began
	Runs          uint64              `json:",omitempty"`
	Seen          map[string]mesh.Run `json:",omitempty"` // replaced, never changed
}

// identityFile keeps the identity twice over, so that damage to one copy costs nothing.
type identityFile struct {
	lock    sync.Mutex
	journal *store.Journal
	identity
}

func hasFile(names []string, prefixes ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

// RefuseAlone keeps a node of a cluster from being started as a single one.
func RefuseAlone(disk store.Disk, dir string) error {
	names, err := disk.List(dir)
	if hasFile(names, identitySeries+"-0") {
		return fmt.Errorf("%s belongs to a node of a cluster: start it with --node, --peers and --cluster-secret-file", dir)
	}
	return err
}

func openIdentity(disk store.Disk, dir, node string, logger *slog.Logger) (*identityFile, error) {
	journal, copies, damaged, err := store.OpenSeries(disk, dir, identitySeries, logger)
	if err != nil {
		return nil, err
	}
	f := &identityFile{journal: journal}
	switch {
	case len(copies) > 0:
		if err = json.Unmarshal(copies[0], &f.identity); err == nil && f.Node != node {
			err = fmt.Errorf("%s belongs to node %s, not %s", dir, f.Node, node)
		}
	case damaged:
		err = fmt.Errorf("%s no longer says which cluster it belongs to: move it aside, and the node is copied again from the others", dir)
	}
	return f, err
}

func (i identity) isSalvaged() bool { return i.Salvaged == i.Life }

func newLife() uint64 { return rand.Uint64() | 1 }

// update returns once the change is synced.
func (f *identityFile) update(change func(*identity)) error {
	f.lock.Lock()
	defer f.lock.Unlock()
	change(&f.identity)
	encoded, _ := json.Marshal(f.identity) // it has only strings and numbers
	return f.journal.Rewrite([][]byte{encoded, encoded})
}

func (f *identityFile) get() identity {
	f.lock.Lock()
	defer f.lock.Unlock()
	return f.identity
}
