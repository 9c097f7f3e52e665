package catalog

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// MaxMembers is the most nodes in a cluster.
const MaxMembers = 32

// Member is a node of the cluster. It is replaced, never changed.
type Member struct {
	Name, Address string
	Life          uint64 `cbor:",omitempty"` // zero until it has first joined
	// A draining node takes no clients and leads no queue that another could. One that is leaving
	// also gives up its replicas.
	Draining, Leaving bool `cbor:",omitempty"`
	// Evictions counts the times that its transient queues were deleted in its absence.
	Evictions uint64 `cbor:",omitempty"`
}

// ID returns the node's id.
func (m *Member) ID() mail.NodeID { return mail.NodeIDOf(m.Name) }

// Members returns the cluster's nodes by name, or none for a single node. The list must not be changed.
func (c *Catalog) Members() []*Member {
	if list := c.members.Load(); list != nil {
		return *list
	}
	return nil
}

// Member returns a node of the cluster, or nil.
func (c *Catalog) Member(id mail.NodeID) *Member {
	for _, m := range c.Members() {
		if m.ID() == id {
			return m
		}
	}
	return nil
}

func (c *Catalog) applyMember(member *Member, remove bool) {
	list := slices.DeleteFunc(slices.Clone(c.Members()), func(m *Member) bool { return m.Name == member.Name })
	if !remove {
		list = append(list, member)
		slices.SortFunc(list, func(a, b *Member) int { return cmp.Compare(a.Name, b.Name) })
	}
	c.members.Store(&list)
	c.pending.members = true
}

var (
	nodeNameForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.@-]{0,127}$`)
	hostForm     = regexp.MustCompile(`^[A-Za-z0-9_.:%-]{1,253}$`)
)

// CheckNode refuses a name or an address that a node cannot have.
func CheckNode(name, address string) error {
	if !nodeNameForm.MatchString(name) {
		return fmt.Errorf("%q is not a node's name, which is up to 128 letters, digits and the characters _ . @ -", name)
	}
	host, port, err := net.SplitHostPort(address)
	if number, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil || number == 0 || !hostForm.MatchString(host) {
		return fmt.Errorf("the address of node %s must be HOST:PORT, not %q", name, address)
	}
	return nil
}

func (p *plan) member(name string) (Member, error) {
	if m := p.Member(mail.NodeIDOf(name)); m != nil {
		return *m, nil
	}
	return Member{}, frame.Errorf(frame.NotFound, "node %s is not a member of the cluster", name)
}

// AddMember lets a node join, or changes its address.
type AddMember struct{ Name, Address string }

func (cmd *AddMember) decide(p *plan) error {
	member, missing := p.member(cmd.Name)
	switch count := len(p.Members()); {
	case count == 0:
		return invalid("this broker is not part of a cluster: start it with --node, --peers and --cluster-secret-file")
	case missing != nil && count == MaxMembers:
		return invalid("a cluster has at most %d nodes", MaxMembers)
	}
	for _, other := range p.Members() {
		if other.Address == cmd.Address && other.Name != cmd.Name {
			return invalid("node %s already has the address %s", other.Name, cmd.Address)
		}
	}
	member.Name, member.Address, member.Leaving = cmd.Name, cmd.Address, false
	if err := CheckNode(cmd.Name, cmd.Address); err != nil {
		return invalid("%v", err)
	}
	p.add(change{Member: &member})
	return nil
}

// DrainMember drains a node, or with Revive set, ends that. So does a restart.
type DrainMember struct {
	Name   string
	Revive bool
}

func (cmd *DrainMember) decide(p *plan) error {
	member, err := p.member(cmd.Name)
	member.Draining = !cmd.Revive
	p.add(change{Member: &member})
	return err
}

// RemoveMember removes a node that is down. One that is up starts to leave, and once it has given up
// its replicas, runs this again with Emptied set.
type RemoveMember struct {
	Name    string
	Emptied bool
}

func (cmd *RemoveMember) decide(p *plan) error {
	member, err := p.member(cmd.Name)
	switch staying := slices.ContainsFunc(p.Members(), func(m *Member) bool { return m.Name != cmd.Name && m.holdsReplicas() }); {
	case err != nil, cmd.Emptied && !member.Leaving:
		return err
	case !staying:
		return invalid("node %s is the last of the cluster", cmd.Name)
	case p.reaches(member.ID()) && member.Life != 0 && !cmd.Emptied:
		member.Leaving = true
		p.add(change{Member: &member})
	default:
		p.dropTransientQueues(member.ID())
		p.add(change{Member: &member, Remove: true})
	}
	return nil
}

func (m *Member) holdsReplicas() bool { return m.Life != 0 && !m.Leaving }

// Join is a node's word that it is there. It always changes the catalog, so its success shows that the
// node has every earlier change.
type Join struct {
	Name, Address string
	Life          uint64
	Restarted     bool
	Salvaged      bool // this life began alone, so at its start the others count as never having joined
}

func (cmd *Join) decide(p *plan) error {
	member, err := p.member(cmd.Name)
	for _, other := range p.Members() {
		if cmd.Salvaged && member.Life != cmd.Life && other.Name != cmd.Name {
			p.dropTransientQueues(other.ID())
			p.add(change{Member: &Member{Name: other.Name, Address: other.Address}})
		}
	}
	if member.Life = cmd.Life; cmd.Restarted {
		member.Draining = false
		p.dropTransientQueues(member.ID())
	}
	// A node that listens on every interface does not know by which the others reach it.
	if host, _, _ := net.SplitHostPort(cmd.Address); cmd.Restarted && !net.ParseIP(host).IsUnspecified() {
		member.Address = cmd.Address
	}
	p.add(change{Member: &member})
	return err
}

// Evict deletes the transient queues of a node that is down.
type Evict struct{ Name string }

func (cmd *Evict) decide(p *plan) error {
	member, err := p.member(cmd.Name)
	if err == nil && !p.reaches(member.ID()) && p.dropTransientQueues(member.ID()) {
		member.Evictions++
		p.add(change{Member: &member})
	}
	return err
}

func (p *plan) dropTransientQueues(node mail.NodeID) (found bool) {
	for _, q := range p.queues {
		if q.placement.Home == node && len(q.placement.Replicas) == 0 {
			p.remove(&q.destination, q.change(true))
			found = true
		}
	}
	return found
}

// Found gives a new cluster its members, and the definitions that this node had on its own.
type Found struct {
	Members     []Member // this node's has its Life
	Definitions *Catalog // closed
}

func (cmd *Found) decide(p *plan) error {
	if p.used {
		return nil
	}
	var founder mail.Seat
	for i, member := range cmd.Members {
		if p.add(change{Member: &cmd.Members[i]}); member.ID() == p.node {
			founder = mail.Seat{Node: p.node, Life: member.Life}
		}
	}
	for id := range cmd.Definitions.queues {
		p.add(change{Placement: &placed{id, &mail.Placement{Home: p.node, Replicas: []mail.NodeID{p.node}, Founders: []mail.Seat{founder}}}})
	}
	p.changes = append(p.changes, cmd.Definitions.summary()...)
	return nil
}
