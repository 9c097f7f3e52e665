package link

import (
	"cmp"
	"errors"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/replica"
)

// The components of the runtime parameters that define links.
const (
	ShovelComponent      = "shovel"
	UpstreamComponent    = "federation-upstream"
	UpstreamSetComponent = "federation-upstream-set"
)

// version is all that a link is made from. A link is restarted when it changes.
type version struct {
	parameter *catalog.Parameter
	member    string
	exchange  *catalog.Exchange
	demand    *mail.Demand
}

// blueprint is a link that the catalog calls for.
type blueprint struct {
	version
	// group is the one whose leader runs the link: a federated queue, since only its leader knows its demand, or else the catalog.
	group mail.QueueID
	// build returns a link with its transfer and route, and one that cannot run with an error too.
	build func() (l *link, details map[string]string, err error)
}

func wantedLinks(c *catalog.Catalog) map[Key]blueprint {
	wanted := map[Key]blueprint{}
	for v := range c.VHosts() {
		addShovels(wanted, v)
		addFederation(wanted, v)
	}
	return wanted
}

func addShovels(wanted map[Key]blueprint, v *catalog.VHost) {
	for parameter := range v.Parameters() {
		if parameter.Component != ShovelComponent {
			continue
		}
		wanted[Key{Kind: Shovel, VHost: v.Name, Name: parameter.Name}] = blueprint{
			version{parameter: parameter}, replica.CatalogID,
			func() (*link, map[string]string, error) {
				s, err := parseShovel(parameter, nil)
				return &link{transfer: s.transfer, route: s}, s.details(), err
			},
		}
	}
}

func addFederation(wanted map[Key]blueprint, v *catalog.VHost) {
	known := map[catalog.Federation][]*upstream{{}: nil}
	upstreams := func(choice catalog.Federation) []*upstream {
		if _, found := known[choice]; !found {
			known[choice] = upstreamsOf(v, choice)
		}
		return known[choice]
	}
	for x := range v.Exchanges() {
		for _, u := range upstreams(x.Federation()) {
			wanted[Key{FederatedExchange, v.Name, x.Name, u.parameter.Name, cmp.Or(u.exchange, x.Name)}] = blueprint{
				version{parameter: u.parameter, member: u.member, exchange: x}, replica.CatalogID,
				func() (*link, map[string]string, error) {
					return &link{transfer: u.transfer, route: &federatedExchange{upstream: u, local: x}}, nil, nil
				},
			}
		}
	}
	for q := range v.Queues() {
		demand := q.Settings().Demand
		if demand == nil {
			continue
		}
		for _, u := range upstreams(q.Federation()) {
			wanted[Key{FederatedQueue, v.Name, q.Name, u.parameter.Name, cmp.Or(u.queue, q.Name)}] = blueprint{
				version{parameter: u.parameter, member: u.member, demand: demand}, q.ID,
				func() (*link, map[string]string, error) {
					return &link{transfer: u.transfer, route: &federatedQueue{u, q, demand}}, map[string]string{"consumer_tag": u.consumerTag}, nil
				},
			}
		}
	}
}

// CheckParameter refuses a bad definition, by the name of its field.
func (m *Manager) CheckParameter(c *catalog.Catalog, parameter *catalog.Parameter, _ string) (err error) {
	switch parameter.Component {
	case ShovelComponent:
		// One for AMQP 1.0 is kept, so that definitions from RabbitMQ load whole.
		if _, err = parseShovel(parameter, c); errors.Is(err, errAMQP10) {
			return nil
		}
	case UpstreamComponent:
		_, err = parseUpstream(parameter, c)
	default:
		_, err = parseSet(parameter.Value)
	}
	return err
}

// ParameterChanged has the links brought up to date.
func (m *Manager) ParameterChanged(*catalog.Parameter, bool) { m.Refresh() }
