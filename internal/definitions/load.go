package definitions

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

// errReserved skips an item, such as a server-named queue, that only a broker can create.
var errReserved = errors.New("only the broker creates names that start with 'amq.'")

// md5Versions are those that exported MD5 hashes without saying so.
var md5Versions = regexp.MustCompile(`^3\.[0-5]\.`)

func (u *user) load(im *importer) (err error) {
	command := &catalog.SetUser{Name: u.Name, Tags: u.Tags}
	if u.Tags == nil && u.Administrator {
		command.Tags = []string{catalog.TagAdministrator}
	}
	switch {
	case u.Password != nil && u.PasswordHash != nil:
		return errors.New("password and password_hash are both given")
	case u.Password != nil:
		command.Password = *u.Password
	case u.PasswordHash != nil:
		if command.PasswordHash, err = base64.StdEncoding.DecodeString(*u.PasswordHash); err != nil {
			return errors.New("password_hash is not base64")
		}
		if u.Hashing != "" {
			command.Hashing, err = catalog.ParseHashing(u.Hashing)
		} else if md5Versions.MatchString(im.version) {
			command.Hashing = catalog.MD5
		}
	}
	limits, badLimits := limitsOf(u.Limits)
	return cmp.Or(err, badLimits, im.draft.Do(command),
		im.draft.Do(&catalog.SetUserLimits{User: u.Name, LimitsEdit: catalog.LimitsEdit{Set: limits}}))
}

func limitsOf(table Table) (catalog.Limits, error) {
	limits := catalog.Limits{}
	for name, value := range frame.Table(table).All() {
		n, ok := value.Int()
		if !ok {
			return nil, fmt.Errorf("limit %q must be an integer", name)
		}
		limits[string(name)] = n
	}
	return limits, nil
}

func (v *vhost) load(im *importer) error {
	command := &catalog.SetVHost{
		Name: v.Name, Description: cmp.Or(v.Metadata.Description, v.Description), Tags: v.Metadata.Tags,
		DefaultQueueType: cmp.Or(v.Metadata.DefaultQueueType, v.DefaultQueueType),
	}
	if command.Tags == nil {
		command.Tags = v.Tags
	}
	if old := im.draft.VHost(v.Name); old != nil {
		command.DefaultQueueType = cmp.Or(command.DefaultQueueType, old.Spec().DefaultQueueType)
	}
	if err := im.draft.Do(command); err != nil || !command.Created || im.draft.User(im.Actor) == nil {
		return err
	}
	return (&permission{grantee{im.Actor, scope{v.Name}}, ".*", ".*", ".*"}).load(im)
}

func (p *permission) load(im *importer) error {
	return im.draft.Do(&catalog.SetGrant{GrantSpec: catalog.GrantSpec{
		VHost: p.VHost, User: p.User, Configure: p.Configure, Write: p.Write, Read: p.Read,
	}})
}

func (p *topicPermission) load(im *importer) error {
	return im.draft.Do(&catalog.SetTopicGrant{TopicGrantSpec: catalog.TopicGrantSpec{
		VHost: p.VHost, User: p.User, Exchange: p.Exchange, Write: p.Write, Read: p.Read,
	}})
}

// ClusterNameParameter holds the name that a cluster's nodes give to clients. Definitions leave it
// out, since two sites with one name would drop each other's federated messages.
const ClusterNameParameter = "internal_cluster_name"

func (p *globalParameter) load(im *importer) error {
	if p.Name == ClusterNameParameter {
		return nil
	}
	return (&parameter{named: p.named, Value: p.Value}).load(im)
}

func (p *parameter) load(im *importer) error {
	switch p.Component {
	case operatorPolicyComponent:
		operator := policy{named: p.named, scope: p.scope}
		if err := unmarshal(p.Value, &operator.policyValue); err != nil {
			return fmt.Errorf("value: %w", err)
		}
		return operator.set(im, true)
	case vhostLimitsComponent:
		var table Table
		if err := unmarshal(p.Value, &table); err != nil {
			return fmt.Errorf("value: %w", err)
		}
		limits, err := limitsOf(table)
		return cmp.Or(err, im.draft.Do(&catalog.SetVHostLimits{VHost: p.VHost, LimitsEdit: catalog.LimitsEdit{
			Clear: []string{catalog.MaxConnections, catalog.MaxQueues}, Set: limits,
		}}))
	}
	return im.draft.Do(&catalog.SetParameter{
		Parameter: catalog.Parameter{VHost: p.VHost, Component: p.Component, Name: p.Name, Value: p.Value}, Actor: im.Actor,
	})
}

func (p *policy) load(im *importer) error { return p.set(im, false) }

func (p *policy) set(im *importer, operator bool) error {
	if p.Pattern == nil {
		return errors.New("pattern is missing")
	}
	return im.draft.Do(&catalog.SetPolicy{PolicySpec: catalog.PolicySpec{
		VHost: p.VHost, Name: p.Name, Operator: operator,
		Pattern: *p.Pattern, ApplyTo: p.ApplyTo, Priority: p.Priority, Definition: frame.Table(p.Definition),
	}})
}

func (im *importer) exists(vhost, kind, name string) bool {
	switch v := im.draft.VHost(vhost); {
	case v == nil:
		return false
	case kind == catalog.KindQueue:
		return v.Queue([]byte(name)) != nil
	default:
		return v.Exchange([]byte(name)) != nil
	}
}

// checkCreatable returns errReserved for a name that is absent and that no import can create.
func (im *importer) checkCreatable(vhost, kind, name string) error {
	if catalog.IsReserved(name) && !im.exists(vhost, kind, name) {
		return errReserved
	}
	return nil
}

func (q *queue) isDurable() bool { return q.Durable == nil || *q.Durable }

func (q *queue) load(im *importer) error {
	if im.exists(q.VHost, catalog.KindQueue, q.Name) {
		return nil
	}
	return cmp.Or(im.checkCreatable(q.VHost, catalog.KindQueue, q.Name), im.draft.Do(&catalog.DeclareQueue{
		Shard: -1, QueueSpec: catalog.QueueSpec{
			VHost: q.VHost, Name: q.Name, Durable: q.isDurable(), AutoDelete: q.AutoDelete, Arguments: frame.Table(q.Arguments),
		},
	}))
}

func (x *exchange) load(im *importer) error {
	if x.Name == "" || im.exists(x.VHost, catalog.KindExchange, x.Name) {
		return nil
	}
	return cmp.Or(im.checkCreatable(x.VHost, catalog.KindExchange, x.Name), im.draft.Do(&catalog.DeclareExchange{
		ExchangeSpec: catalog.ExchangeSpec{
			VHost: x.VHost, Name: x.Name, Type: x.Type,
			Durable: x.isDurable(), AutoDelete: x.AutoDelete, Internal: x.Internal, Arguments: frame.Table(x.Arguments),
		},
	}))
}

func (b *binding) load(im *importer) error {
	if b.DestinationType != catalog.KindQueue && b.DestinationType != catalog.KindExchange {
		return errors.New(`destination_type must be "queue" or "exchange"`)
	}
	return cmp.Or(
		im.checkCreatable(b.VHost, catalog.KindExchange, b.Source),
		im.checkCreatable(b.VHost, b.DestinationType, b.Destination),
		im.draft.Do(&catalog.Bind{BindingSpec: catalog.BindingSpec{
			VHost: b.VHost, Source: b.Source, Destination: b.Destination, ToExchange: b.DestinationType == catalog.KindExchange,
			Key: b.RoutingKey, Arguments: frame.Table(b.Arguments),
		}}),
	)
}
