package catalog

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// sharedLog is a cluster's, in which a node hears of the others' entries only when it asks or proposes.
type sharedLog struct {
	entries [][]byte
	summary uint64 // the version of the last, before which no entry is kept
	down    mail.NodeID
	claimed bool
	rival   func() // if set, comes before each proposal until a turn is claimed
}

type replicated struct {
	*fixture
	shared *sharedLog
}

func (l *sharedLog) join(t tester, name string) *replicated {
	r := &replicated{&fixture{t: t, live: map[mail.QueueID]*Queue{}}, l}
	r.Catalog = New(r.fixture, slog.New(slog.DiscardHandler))
	r.Replicate(mail.NodeIDOf(name), r)
	return r
}

func (r *replicated) Applied(uint64)                 {}
func (r *replicated) Rearranged()                    {}
func (r *replicated) AfterAll(_ uint64, then func()) { then() }
func (r *replicated) Reaches(node mail.NodeID) bool  { return node != r.shared.down }
func (r *replicated) ClaimTurn(claiming bool)        { r.shared.claimed = claiming }
func (r *replicated) TurnClaimed() bool              { return r.shared.claimed }

func (r *replicated) Propose(version uint64, summary bool, entry []byte) {
	if rival := r.shared.rival; rival != nil && !r.shared.claimed {
		r.shared.rival = nil
		rival()
		r.shared.rival = rival
	}
	if l := r.shared; version == uint64(len(l.entries)) {
		if l.entries = append(l.entries, entry); summary {
			l.summary = version
		}
	}
	r.catchUp()
}

func (r *replicated) catchUp() {
	for version := max(r.version, r.shared.summary); version < uint64(len(r.shared.entries)); version++ {
		r.Committed(version, r.shared.entries[version])
	}
	r.applyCommitted()
}

func (r *replicated) run(command Command) (err error) {
	r.replicate(request{command, func(result error) { err = result }, time.Now()})
	return err
}

// state is all that must be the same on every node.
func (r *replicated) state() []string {
	lines := []string{fmt.Sprint(r.nextID, r.version)}
	for _, ch := range r.everything()[1:] {
		encoded, _ := encoding.Marshal(ch)
		lines = append(lines, fmt.Sprintf("%q", encoded))
	}
	for _, m := range r.Members() {
		lines = append(lines, fmt.Sprint(m.Name, r.homes[m.ID()], r.replicas[m.ID()]))
	}
	for id, q := range r.live {
		settings := *q.Settings()
		lines = append(lines, fmt.Sprint(id, *settings.Placement, settings.DeadLetter, *q.Applied()))
		settings.Placement, settings.DeadLetter = nil, nil
		lines = append(lines, fmt.Sprintf("%+v", settings))
	}
	assertEqual(r.t, "placements and queues", len(r.placements), len(r.live))
	slices.Sort(lines)
	return lines
}

var memberNames = []string{"n1", "n2", "n3", "n4"}

func founded(t tester) (*sharedLog, []*replicated) {
	shared, found := new(sharedLog), &Found{Definitions: seeded(t, declareQueue("a", nil), delayedExchange("b")).Catalog}
	var nodes []*replicated
	for _, name := range memberNames[:3] {
		nodes, found.Members = append(nodes, shared.join(t, name)), append(found.Members, Member{Name: name, Address: name + ":1", Life: 1})
	}
	assertEqual(t, "founding", nodes[0].run(found), nil)
	for _, r := range nodes {
		r.catchUp()
	}
	return shared, nodes
}

func drawClusterCommand(t *rapid.T) Command {
	name, flip := rapid.SampledFrom(memberNames).Draw(t, "member"), rapid.Bool().Draw(t, "flag")
	return []Command{
		&Spread{}, &Evict{name}, &AddMember{name, name + ":1"}, &DrainMember{name, flip}, &RemoveMember{name, flip},
		&Join{Name: name, Address: name + ":2", Life: 2, Restarted: flip},
	}[rapid.IntRange(0, 5).Draw(t, "kind")]
}

func TestEveryNodeEndsWithTheSameCatalog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shared, nodes := founded(t)
		witness, used := shared.join(t, "witness"), map[mail.QueueID]*Queue{}
		for range 60 {
			i := rapid.IntRange(0, len(nodes)-1).Draw(t, "node")
			switch r := nodes[i]; rapid.SampledFrom([]string{"define", "define", "define", "define", "arrange", "summarise", "restart"}).Draw(t, "step") {
			case "define":
				_ = r.run(drawCommand(t, r.fixture)) // many are refused
			case "arrange":
				shared.down = mail.NodeIDOf(rapid.SampledFrom(memberNames).Draw(t, "down"))
				_ = r.run(drawClusterCommand(t))
			case "summarise":
				r.sinceSummary = 1 << 30
				r.catchUpOnChores()
			case "restart":
				nodes[i] = shared.join(t, memberNames[i])
				nodes[i].catchUp()
			}
			witness.catchUp()
			for id, q := range witness.live {
				assertEqual(t, "a new queue has an old id", used[id] != nil && used[id] != q, false)
				used[id] = q
			}
		}
		for _, r := range append(nodes, shared.join(t, "newcomer")) {
			r.catchUp()
			assertEqual(t, "the catalog", r.state(), witness.state())
		}
	})
}

func TestACommandThatLosesARaceIsDecidedAgain(t *testing.T) {
	_, nodes := founded(t)
	first, same := declareQueue("q", nil), declareQueue("q", nil)
	assertEqual(t, "the first", nodes[0].run(first), nil)
	assertEqual(t, "the same again", nodes[1].run(same), nil)
	assertEqual(t, "who created it", []bool{first.Created, same.Created}, []bool{true, false})
	assertRefused(t, nodes[2].run(declareQueue("q", fields{"x-max-length": 1})), frame.PreconditionFailed, "x-max-length")
}

func TestANodeThatKeepsLosingClaimsATurn(t *testing.T) {
	shared, nodes := founded(t)
	wins := 0
	shared.rival = func() {
		wins++
		assertEqual(t, "the rival's command", nodes[0].run(declareQueue(fmt.Sprint(wins), nil)), nil)
	}
	assertEqual(t, "the command", nodes[1].run(declareQueue("q", nil)), nil)
	assertEqual(t, "losses, and whether the claim lasts", []any{wins, shared.claimed}, []any{lossesToClaim, false})
}

func TestALongLineOfCommandsIsNoLackOfAMajority(t *testing.T) {
	_, nodes := founded(t)
	r, longAgo := nodes[0], time.Now().Add(-2*MajorityPatience)
	r.replicate(request{declareQueue("a while", nil), func(err error) { assertEqual(t, "while entries come", err, nil) }, longAgo})
	r.movedAt = longAgo
	r.replicate(request{declareQueue("too long", nil), func(err error) { assertEqual[error](t, "when none do", err, ErrNoMajority) }, longAgo})
}

func TestANodeOnEveryInterfaceKeepsTheAddressThatItWasGiven(t *testing.T) {
	_, nodes := founded(t)
	for _, step := range [][2]string{{"0.0.0.0:1", "n1:1"}, {"[::]:1", "n1:1"}, {"moved:1", "moved:1"}} {
		assertEqual(t, "joining", nodes[0].run(&Join{Name: "n1", Address: step[0], Life: 1, Restarted: true}), nil)
		assertEqual(t, "the address", nodes[0].Members()[0].Address, step[1])
	}
}

func TestAQueueThatShrinksKeepsAReplicaThatIsUp(t *testing.T) {
	shared, nodes := founded(t)
	r := nodes[0]
	assertEqual(t, "declaring", r.run(declareQueue("q", nil)), nil)
	shared.down = r.queue("q").placement.Home
	assertEqual(t, "the policy", r.run(setPolicy("one", "q", 0, fields{"ha-mode": "exactly", "ha-params": 1})), nil)
	assertEqual(t, "spreading", r.run(&Spread{}), nil)
	replicas := r.queue("q").placement.Replicas
	assertEqual(t, "one replica, on a node that is up", len(replicas) == 1 && replicas[0] != shared.down, true)
}
