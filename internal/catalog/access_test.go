package catalog

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"leveret.example/leveret/frame"
)

func TestAuthenticate(t *testing.T) {
	remote := netip.MustParseAddr("192.0.2.1")
	f := seeded(t, &SetUser{Name: "certified"}, &SetUser{Name: "blank", PasswordHash: SHA256.Hash("")},
		&SetUser{Name: "old", Password: "secret", Hashing: MD5}, &SetUser{Name: "old", KeepPassword: true, Tags: []string{TagMonitoring}})
	for _, test := range []struct {
		name, password string
		from           netip.Addr
		want           error
	}{
		{"guest", "guest", loopback, nil},
		{"guest", "guest", remote, ErrLoopbackOnly},
		{"guest", "wrong", remote, ErrBadCredentials},
		{"absent", "guest", loopback, ErrBadCredentials},
		{"certified", "", loopback, ErrBadCredentials},
		{"blank", "", loopback, ErrBadCredentials},
		{"old", "secret", remote, nil},
	} {
		_, err := f.Authenticate(test.name, test.password, test.from)
		assertEqual(t, test.name+"/"+test.password, err, test.want)
	}
	for name, want := range map[string]error{"certified": nil, "guest": ErrLoopbackOnly, "absent": ErrBadCredentials} {
		_, err := f.AuthenticateExternal(name, remote)
		assertEqual(t, name+" by certificate", err, want)
	}
	assertEqual(t, "tag", f.User("old").HasTag(TagMonitoring), true)
}

func TestPatterns(t *testing.T) {
	for _, test := range []struct {
		pattern, name string
		allowed       bool
	}{
		{"", "q", false},
		{"der", "orders", true},
		{`^(?!amq\.).*`, "orders", true},
		{`^(?!amq\.).*`, "amq.gen-1", false},
		{`^[[:alpha:]]+-\d$`, "a-1", true},
		{`^café$`, "café", true},
		{`^caf.$`, "café", false}, // a dot is one byte
		{`^(a+)+$`, strings.Repeat("a", 200) + "!", false},
	} {
		f := seeded(t, &SetGrant{GrantSpec: GrantSpec{VHost: "/", User: "guest", Read: test.pattern}})
		assertEqual(t, test.pattern+" on "+test.name, f.CheckResource("guest", "/", Read, KindQueue, test.name) == nil, test.allowed)
	}
	err := seeded(t).execute(&SetGrant{GrantSpec: GrantSpec{VHost: "/", User: "guest", Write: "["}})
	assertRefused(t, err, frame.PreconditionFailed, "write is not a regular expression")
}

func TestAccessChangesAreAnnounced(t *testing.T) {
	f, grant := seeded(t), GrantSpec{VHost: "/", User: "u", Read: ".*"}
	for _, test := range []struct {
		command          Command
		rises, announced bool
	}{
		{declareQueue("q", nil), false, false},
		{bindQueue("amq.topic", "q", ""), false, false},
		{&SetUser{Name: "u"}, true, false},
		{&SetGrant{GrantSpec: grant}, true, false},
		{&SetGrant{GrantSpec: grant}, false, false},
		{&SetTopicGrant{TopicGrantSpec: TopicGrantSpec{VHost: "/", User: "u", Exchange: "amq.topic"}}, true, false},
		{&SetGrant{grant, true}, true, true},
		{&DeleteUser{"u"}, true, true},
		{&DeleteVHost{"/"}, true, true},
	} {
		generation, announcements := f.Generation(), f.accessChanges
		f.must(test.command)
		assertEqual(t, "generation rose, and observer told",
			[]bool{f.Generation() > generation, f.accessChanges > announcements}, []bool{test.rises, test.announced})
	}
}

func TestANamesakeInheritsNothing(t *testing.T) {
	topic := &SetTopicGrant{TopicGrantSpec: TopicGrantSpec{VHost: "/", User: "guest", Exchange: "amq.topic"}}
	for _, replace := range [][]Command{{&DeleteUser{"guest"}, &SetUser{Name: "guest"}}, {&DeleteVHost{"/"}, &SetVHost{Name: "/"}}} {
		f := seeded(t, topic)
		old := f.VHost("/")
		f.must(replace...)
		assertRefused(t, f.CheckVHost("guest", "/"), frame.NotAllowed, "refused for user 'guest'")
		assertEqual(t, "topic rule", f.TopicRule("guest", "/", "amq.topic", Write), nil)
		assertEqual(t, "permissions seen by an open connection", old.Grant("guest"), nil)
	}
}

func TestAdmissionIsGivenBackOnce(t *testing.T) {
	f := seeded(t)
	admission, err := f.Admit("guest", "/")
	assertEqual(t, "admission", errors.Join(err, admission.OpenChannel(), admission.OpenChannel()), nil)
	admission.Close()
	admission.CloseChannel()
	admission.Close()
	assertEqual(t, "counts", []tally{f.usage.vhostConnections, f.usage.userConnections, f.usage.userChannels}, []tally{{}, {}, {}})
	assertRefused(t, f.execute(&SetUserLimits{"guest", LimitsEdit{Set: Limits{MaxQueues: 1}}}), frame.PreconditionFailed, "unknown limit")
}

type recordingComponent []string

func (*recordingComponent) CheckParameter(c *Catalog, parameter *Parameter, actor string) error {
	return c.CheckVHost(actor, parameter.VHost)
}

func (r *recordingComponent) ParameterChanged(parameter *Parameter, removed bool) {
	*r = append(*r, map[bool]string{false: "set ", true: "removed "}[removed]+string(parameter.Value))
}

func TestComponentChecksAndWatchesItsParameters(t *testing.T) {
	set := func(component, value, actor string) *SetParameter {
		return &SetParameter{Parameter: Parameter{VHost: "/", Component: component, Name: "n", Value: []byte(value)}, Actor: actor}
	}
	var events recordingComponent
	f := seeded(t, set("shovel", "1", ""), set("other", "0", ""), &Register{"shovel", &events})
	assertRefused(t, f.execute(set("shovel", "2", "stranger")), frame.NotAllowed, "refused for user")
	assertRefused(t, f.execute(set("shovel", "{", "guest")), frame.PreconditionFailed, "not JSON")
	f.must(&Batch{Steps: func(d *Draft) error { return d.Do(set("shovel", "[3]", "guest")) }}, set("shovel", "[ 3 ]", "guest"))
	f.must(declareQueue("q", nil), delayedExchange("x"), &DeleteVHost{"/"})
	assertEqual(t, "events", events, recordingComponent{"set 1", "set [3]", "removed [3]"})
	assertEqual(t, "queues and vhosts left", len(f.live)+len(slices.Collect(f.VHosts())), 0)
}
