package conformance

import (
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestServerProperties(t *testing.T) {
	t.Parallel()
	properties := connect(t).connection.Properties
	for _, name := range []string{"product", "version", "platform", "cluster_name"} {
		if text, _ := properties[name].(string); text == "" {
			t.Errorf("property %s is %#v, want a string", name, properties[name])
		}
	}
	if version, _ := properties["version"].(string); !strings.HasPrefix(version, "4.2.") {
		t.Errorf("version is %q, want 4.2.x", version)
	}
	capabilities, _ := properties["capabilities"].(amqp.Table)
	for _, name := range []string{
		"publisher_confirms", "exchange_exchange_bindings", "basic.nack",
		"consumer_cancel_notify", "authentication_failure_close", "per_consumer_qos",
	} {
		assertEqual(t, "capability "+name, capabilities[name], any(true))
	}
}

func TestStartOffersVersionMechanismsAndLocale(t *testing.T) {
	t.Parallel()
	start := dialRaw(t).greet()
	assertEqual(t, "version", start.take(2), []byte{0, 9})
	start.longString()
	mechanisms := strings.Fields(start.longString())
	if !slices.Contains(mechanisms, "PLAIN") || !slices.Contains(mechanisms, "AMQPLAIN") {
		t.Errorf("mechanisms are %q, want PLAIN and AMQPLAIN among them", mechanisms)
	}
	assertEqual(t, "locales", start.longString(), "en_US")
}

func TestHeaderOfAMQP09IsAccepted(t *testing.T) {
	t.Parallel()
	r := dialRaw(t)
	r.write([]byte("AMQP\x01\x01\x00\x09"))
	assertEqual(t, "version", r.expect(0, connectionStart).take(2), []byte{0, 9})
}

func amqplainResponse(user, password string) longString {
	return table(entry("LOGIN", 'S', longString(user)), entry("PASSWORD", 'S', longString(password)))
}

func TestLogin(t *testing.T) {
	t.Parallel()
	uri := brokerURI(t)
	for mechanism, response := range map[string]func(user, password string) longString{
		"PLAIN":    plainResponse,
		"AMQPLAIN": amqplainResponse,
	} {
		runParallel(t, mechanism+" accepted", func(t *testing.T) {
			r := dialRaw(t)
			r.greet()
			r.sendStartOK(mechanism, response(uri.Username, uri.Password))
			r.expect(0, connectionTune)
		})
		for fault, user := range map[string]string{"bad password": uri.Username, "unknown user": uniqueName()} {
			runParallel(t, mechanism+" "+fault, func(t *testing.T) {
				r := dialRaw(t)
				r.greet()
				r.sendStartOK(mechanism, response(user, "wrong"), "authentication_failure_close")
				r.expectRefusal(loginRefused(noMethod, "Login was refused using authentication mechanism "+
					mechanism+". For details see the broker logfile."))
			})
		}
	}
}

func TestBadPasswordWithoutTheCapabilityJustDisconnects(t *testing.T) {
	t.Parallel()
	r := dialRaw(t)
	r.greet()
	r.sendStartOK("PLAIN", plainResponse(brokerURI(t).Username, "wrong"))
	r.expectDisconnect()
}

func TestUnusableLoginEndsTheConnection(t *testing.T) {
	t.Parallel()
	for name, mechanism := range map[string]string{
		"unknown mechanism":           "NO-SUCH-MECHANISM",
		"malformed PLAIN response":    "PLAIN",
		"malformed AMQPLAIN response": "AMQPLAIN",
	} {
		runParallel(t, name, func(t *testing.T) {
			r := dialRaw(t)
			r.greet()
			r.sendStartOK(mechanism, "nonsense", "authentication_failure_close")
			r.expectEnd()
		})
	}
}

func TestUnknownVhost(t *testing.T) {
	t.Parallel()
	r, vhost := dialRaw(t), uniqueName()
	r.logIn()
	r.sendTuneOK(defaultTuning)
	r.sendOpen(vhost)
	r.expectRefusal(notAllowed(connectionOpen, "vhost "+vhost+" not found"))
}

func TestHandshakeSentOneByteAtATime(t *testing.T) {
	t.Parallel()
	uri, r := brokerURI(t), dialRaw(t)
	for _, octet := range encode([]byte(protocolHeader),
		methodFrame(0, connectionStartOK, emptyTable, "PLAIN", plainResponse(uri.Username, uri.Password), "en_US"),
		methodFrame(0, connectionTuneOK, defaultTuning.channelMax, defaultTuning.frameMax, uint16(0)),
		methodFrame(0, connectionOpen, "/", "", noFlags),
	) {
		r.write([]byte{octet})
	}
	r.expect(0, connectionStart)
	r.expect(0, connectionTune)
	r.expect(0, connectionOpenOK)
}

func TestClientClosesConnection(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.sendClose(0, connectionClose)
	r.expect(0, connectionCloseOK)
}

func TestClosingConnectionIgnoresFramesUntilCloseOK(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.send(1, channelOpen, "")
	r.expectRefusal(channelError(channelOpen, "second 'channel.open' seen"))
	r.send(2, channelOpen, "")
	r.sendClose(0, connectionClose)
	r.expect(0, connectionCloseOK)
}

func TestBrokerDisconnectsAfterCloseOK(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.send(0, connectionOpen, "/", "", noFlags)
	r.expectRefusal(channelError(connectionOpen, "unexpected method in connection state running"))
	r.send(0, connectionCloseOK)
	r.expectDisconnect()
}
