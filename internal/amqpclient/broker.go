package amqpclient

import (
	"cmp"
	"fmt"
	"strings"
)

// Broker returns the broker's product and version. Leveret's "version" is that of the RabbitMQ
// that it follows, so its own comes first.
func (c *Conn) Broker() string {
	property := func(name string) string {
		value, _ := c.serverProperties.Get(name)
		return string(value.Data)
	}
	product, version := cmp.Or(property("product"), "unknown broker"), cmp.Or(property("leveret_version"), property("version"))
	return strings.TrimSpace(fmt.Sprintf("%.40s %.48s", product, version))
}
