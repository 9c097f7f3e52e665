package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestOptionalFeaturesAreAdvertised(t *testing.T) {
	t.Parallel()
	capabilities, _ := connect(t).connection.Properties["capabilities"].(amqp.Table)
	for _, name := range []string{"consumer_priorities", "direct_reply_to", "connection.blocked"} {
		assertEqual(t, "capability "+name, capabilities[name], any(true))
	}
}
