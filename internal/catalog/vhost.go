package catalog

import (
	"fmt"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/matcher"
)

// VHostSpec defines a vhost.
type VHostSpec struct {
	Name string
}

// VHost is a namespace of exchanges and queues.
type VHost struct {
	VHostSpec
	exchanges matcher.Map[Exchange]
	queues    matcher.Map[Queue]
}

// Exchange returns an exchange, or nil. The default exchange is not among them.
func (v *VHost) Exchange(name []byte) *Exchange { return v.exchanges.Get(name) }

// Queue returns a queue, or nil.
func (v *VHost) Queue(name []byte) *Queue { return v.queues.Get(name) }

// The kinds of resource, as error texts name them.
const (
	KindExchange = "exchange"
	KindQueue    = "queue"
)

// Describe names a resource as RabbitMQ's error texts do.
func Describe(kind, name, vhost string) string {
	return fmt.Sprintf("%s '%s' in vhost '%s'", kind, name, vhost)
}

// Missing is the refusal for a resource that does not exist.
func Missing(kind, name, vhost string) *frame.Exception {
	return frame.Errorf(frame.NotFound, "no %s", Describe(kind, name, vhost))
}

var standardExchanges = []ExchangeSpec{
	{Name: "amq.direct", Type: "direct"},
	{Name: "amq.fanout", Type: "fanout"},
	{Name: "amq.topic", Type: "topic"},
	{Name: "amq.headers", Type: "headers"},
	{Name: "amq.match", Type: "headers"},
	{Name: "amq.rabbitmq.trace", Type: "topic", Internal: true},
}

// ensureVHost lets a definition imply its vhost, so that one damaged entry does not lose them all.
func (c *Catalog) ensureVHost(name string) *VHost {
	v := c.VHost(name)
	if v == nil {
		v = &VHost{VHostSpec: VHostSpec{Name: name}}
		for _, spec := range standardExchanges {
			spec.VHost, spec.Durable = name, true
			c.addExchange(v, &spec)
		}
		c.vhosts.Set(name, v)
	}
	return v
}
