package shard

import (
	"slices"
	"testing"
)

type fixedLoad struct {
	released int64
	loaded   bool
}

func (l *fixedLoad) Released() int64 { return l.released }
func (l *fixedLoad) Loaded() bool    { return l.loaded }

func threeShards(policy Placement) (*placement, *[3]fixedLoad) {
	p, loads := &placement{policy: policy}, new([3]fixedLoad)
	for i := range loads {
		p.addShard(&loads[i])
	}
	return p, loads
}

func expectShards(t *testing.T, p *placement, want ...int) {
	t.Helper()
	var got []int
	for range want {
		got = append(got, p.placeConnection())
	}
	if !slices.Equal(got, want) {
		t.Errorf("policy %q chose %v, want %v", p.policy, got, want)
	}
}

func TestManyConnectionsAreSpreadEvenly(t *testing.T) {
	for policy, want := range map[Placement][]int{
		Even:  {0, 1, 2, 0, 1, 2},
		Near:  {0, 0, 0, 0, 1, 2, 1, 2, 1, 2, 1, 2, 0, 1, 2},
		Apart: {0, 1, 0, 1},
	} {
		p, _ := threeShards(policy)
		expectShards(t, p, want...)
	}
}

func TestALoadedShardDoesNotGatherConnections(t *testing.T) {
	p, loads := threeShards(Near)
	expectShards(t, p, 0, 0)
	loads[0].loaded = true
	expectShards(t, p, 1, 2, 1, 2, 0)
}

func TestClosedConnectionsMakeRoom(t *testing.T) {
	p, loads := threeShards(Near)
	expectShards(t, p, 0, 0, 0, 0, 1, 2)
	loads[0].released, loads[2].released = 1, 1
	expectShards(t, p, 0, 2, 1)
}
