package catalog

import (
	"maps"
	"slices"
	"sync"

	"leveret.example/leveret/frame"
)

// The names of limits.
const (
	MaxConnections = "max-connections" // of a vhost or a user
	MaxQueues      = "max-queues"      // of a vhost
	MaxChannels    = "max-channels"    // of a user
)

// Limits are a vhost's or a user's, by name. A negative one does not limit.
type Limits map[string]int64

func (l Limits) reached(name string, count int) bool {
	limit, set := l[name]
	return set && limit >= 0 && int64(count) >= limit
}

// LimitsEdit changes some limits and leaves the rest.
type LimitsEdit struct {
	Clear []string
	Set   Limits
}

func (e *LimitsEdit) applyTo(old Limits, known ...string) (Limits, error) {
	limits := Limits{}
	maps.Copy(limits, old)
	for _, name := range e.Clear {
		delete(limits, name)
	}
	for name, value := range e.Set {
		if !slices.Contains(known, name) {
			return nil, invalid("unknown limit '%s'", name)
		}
		limits[name] = value
	}
	return limits, nil
}

// SetVHostLimits changes a vhost's limits. What is already over a limit stays.
type SetVHostLimits struct {
	VHost string
	LimitsEdit
}

func (cmd *SetVHostLimits) decide(p *plan) error {
	v, err := p.vhost(cmd.VHost)
	if err != nil {
		return err
	}
	spec := *v.Spec()
	spec.Limits, err = cmd.applyTo(spec.Limits, MaxConnections, MaxQueues)
	p.replaceVHost(v.Spec(), &spec)
	return err
}

// SetUserLimits changes a user's limits. What is already over a limit stays.
type SetUserLimits struct {
	User string
	LimitsEdit
}

func (cmd *SetUserLimits) decide(p *plan) error {
	old, err := p.user(cmd.User)
	if err != nil {
		return err
	}
	user := *old
	user.Limits, err = cmd.applyTo(old.Limits, MaxConnections, MaxChannels)
	p.replaceUser(old, &user)
	return err
}

// usage counts what is open. Opening is rare enough for a lock.
type usage struct {
	sync.Mutex
	vhostConnections, userConnections, userChannels tally
}

type tally map[string]int

func (t tally) add(name string, n int) {
	if t[name] += n; t[name] == 0 {
		delete(t, name)
	}
}

// Admission is one connection's share of its vhost's and its user's limits.
type Admission struct {
	catalog     *Catalog
	user, vhost string
	account     *User // as it was at the start
	channels    int
	closed      bool
}

// Admit counts a connection, if the limits and then CheckVHost allow it.
func (c *Catalog) Admit(user, vhost string) (*Admission, error) {
	c.usage.Lock()
	defer c.usage.Unlock()
	v := c.VHost(vhost)
	if v == nil {
		return nil, vhostNotFound(frame.NotAllowed, vhost)
	}
	if limits := v.Spec().Limits; limits.reached(MaxConnections, c.usage.vhostConnections[vhost]) {
		return nil, frame.Errorf(frame.NotAllowed, "access to vhost '%s' refused for user '%s': connection limit (%d) is reached",
			vhost, user, limits[MaxConnections])
	}
	if limits := c.userLimits(user); limits.reached(MaxConnections, c.usage.userConnections[user]) {
		return nil, frame.Errorf(frame.NotAllowed, "connection refused for user '%s': user connection limit (%d) is reached",
			user, limits[MaxConnections])
	}
	if err := c.CheckVHost(user, vhost); err != nil {
		return nil, err
	}
	c.usage.vhostConnections.add(vhost, 1)
	c.usage.userConnections.add(user, 1)
	return &Admission{catalog: c, user: user, vhost: vhost, account: c.User(user)}, nil
}

// UserIsGone reports whether the user has been deleted, even if another now has its name.
// A nil admission has no user to lose.
func (a *Admission) UserIsGone() bool {
	if a == nil {
		return false
	}
	now := a.catalog.User(a.user)
	return now == nil || a.account == nil || now.created != a.account.created
}

func (c *Catalog) userLimits(name string) Limits {
	if user := c.User(name); user != nil {
		return user.Limits
	}
	return nil
}

// OpenChannel counts a channel, if the user's limit allows it.
func (a *Admission) OpenChannel() error {
	usage := &a.catalog.usage
	usage.Lock()
	defer usage.Unlock()
	if limits := a.catalog.userLimits(a.user); limits.reached(MaxChannels, usage.userChannels[a.user]) {
		return frame.Errorf(frame.NotAllowed, "number of channels opened for user '%s' has reached the maximum allowed user limit of (%d)",
			a.user, limits[MaxChannels])
	}
	a.countChannels(1)
	return nil
}

// CloseChannel undoes one OpenChannel. After Close it does nothing.
func (a *Admission) CloseChannel() {
	a.catalog.usage.Lock()
	defer a.catalog.usage.Unlock()
	a.countChannels(-1)
}

func (a *Admission) countChannels(n int) {
	if !a.closed {
		a.channels += n
		a.catalog.usage.userChannels.add(a.user, n)
	}
}

// Close gives back the connection and the channels that it still has. A second call does nothing.
func (a *Admission) Close() {
	usage := &a.catalog.usage
	usage.Lock()
	defer usage.Unlock()
	if !a.closed {
		a.countChannels(-a.channels)
		usage.vhostConnections.add(a.vhost, -1)
		usage.userConnections.add(a.user, -1)
		a.closed = true
	}
}
