package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/netpoll/testcert"
)

func tlsLines(prefix string, server testcert.Cert, caFile string) string {
	return fmt.Sprintf("%[1]s.certfile = %s\n%[1]s.keyfile = %[3]s\n%[1]s.cacertfile = %[4]s\n", prefix, server.CertFile(), server.KeyFile(), caFile)
}

// shakeHands returns what the client and the server agreed on, or the first one's error.
func shakeHands(t *testing.T, s *Settings, client *tls.Config) (tls.ConnectionState, error) {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", s.Node.Listeners[1].TLS)
	check(t, err)
	defer listener.Close()
	served := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = conn.(*tls.Conn).Handshake()
		}
		served <- err
	}()
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: time.Minute}, "tcp", listener.Addr().String(), client)
	if err = cmp.Or(err, <-served); err != nil {
		return tls.ConnectionState{}, err
	}
	defer conn.Close()
	return conn.ConnectionState(), nil
}

func TestWhichClientsTLSAdmits(t *testing.T) {
	root := testcert.Root(t)
	middle := root.Intermediate("middle") // clients learn of it only if the server sends it
	base := "listeners.ssl.1 = 5671\n" + tlsLines("ssl_options", middle.Leaf("server"), root.CertFile(middle))
	clients := map[string]tls.Certificate{
		"none": {}, "known": root.Leaf("c").TLS, "deep": root.Intermediate("other").Leaf("c").TLS, "stranger": testcert.Root(t).Leaf("c").TLS,
	}
	const verify = "ssl_options.verify = verify_peer\n"
	for lines, admitted := range map[string]string{
		"":     "none known deep stranger",
		verify: "known deep",
		verify + "ssl_options.fail_if_no_peer_cert = false": "none known deep",
		verify + "ssl_options.depth = 0":                    "known",
	} {
		settings := mustLoad(t, base+lines)
		for name, certificate := range clients {
			_, err := shakeHands(t, settings, &tls.Config{
				RootCAs:              root.Pool(),
				GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
			})
			if (err == nil) != strings.Contains(admitted, name) {
				t.Errorf("%q with client %s: %v", lines, name, err)
			}
		}
	}
}

func TestVersionsAndCiphersNarrowWhatIsOffered(t *testing.T) {
	root := testcert.Root(t)
	base := "listeners.ssl.1 = 5671\n" + tlsLines("ssl_options", root.Leaf("server"), root.CertFile())
	for _, c := range []struct {
		lines     string
		clientMax uint16
		want      string
	}{
		{"", 0, "TLS 1.3"},
		{"ssl_options.versions.1 = tlsv1.2\nssl_options.versions.2 = tlsv1.1", 0, "TLS 1.2"},
		{"ssl_options.versions.1 = tlsv1.3", tls.VersionTLS12, "protocol version not supported"},
		{"ssl_options.ciphers.1 = ECDHE-ECDSA-AES256-GCM-SHA384\nssl_options.ciphers.2 = DHE-DSS-AES128-SHA", 0, "TLS 1.2 TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"},
		{"ssl_options.ciphers.1 = ECDHE-ECDSA-CHACHA20-POLY1305", 0, "CHACHA20"},
	} {
		state, err := shakeHands(t, mustLoad(t, base+c.lines), &tls.Config{RootCAs: root.Pool(), MaxVersion: c.clientMax})
		if got := fmt.Sprintln(tls.VersionName(state.Version), tls.CipherSuiteName(state.CipherSuite), err); !strings.Contains(got, c.want) {
			t.Errorf("%q: %s", c.lines, got)
		}
	}

	for lines, want := range map[string]string{
		"ssl_options.versions.1 = tlsv1.1":               ":5: ssl_options.versions.1: the versions must include",
		"ssl_options.ciphers.1 = RC4-SHA":                "none of the ciphers",
		"ssl_options.ciphers.1 = TLS_AES_256_GCM_SHA384": "all or none",
		"ssl_options.fail_if_no_peer_cert = true":        "needs verify = verify_peer",
		"ssl_options.keyfile = " + secret:                ":5: ssl_options.keyfile: cannot read the file",
		"ssl_options.keyfile = " + root.KeyFile():        "does not match",
		"ssl_options.cacertfile = " + root.KeyFile():     "holds no PEM certificate",
		"management.ssl.port = 15671":                    ":5: management.ssl.port: needs a certfile",
	} {
		expectFault(t, base+lines, want)
	}
}

func TestHTTPSReplacesTheDefaultHTTPListener(t *testing.T) {
	root := testcert.Root(t)
	for prefix, lines := range map[string]string{
		"management.ssl":               "management.ssl.port = 443",
		"management.listener.ssl_opts": "management.listener.port = 443\nmanagement.listener.ssl = true",
	} {
		got := mustLoad(t, tlsLines(prefix, root.Leaf("server"), root.CertFile())+lines)
		expect(t, prefix, listenersOf(got), "amqp 127.0.0.1:5672, "+string(node.HTTPS)+" :443")
	}
}

func TestACertificateNamesItsUser(t *testing.T) {
	attribute := func(value string, oid ...int) pkix.RelativeDistinguishedNameSET {
		return pkix.RelativeDistinguishedNameSET{{Type: oid, Value: value}}
	}
	subject, err := asn1.Marshal(pkix.RDNSequence{
		attribute("alice", 2, 5, 4, 3), attribute("Shop, Inc.", 2, 5, 4, 10), attribute("org", 0, 9, 2342, 19200300, 100, 1, 25),
	})
	check(t, err)
	certificate := testcert.Root(t).Issue(x509.Certificate{
		RawSubject: subject, DNSNames: []string{"a.example", "b.example"}, EmailAddresses: []string{"a@example.org"},
		URIs: []*url.URL{{Scheme: "spiffe", Host: "shop"}},
	}).TLS.Leaf

	const external, fromSAN = "ssl_options.verify = verify_peer\nauth_mechanisms.1 = EXTERNAL\n", "ssl_cert_login_from = subject_alternative_name\n"
	for lines, want := range map[string]string{
		"":                                          `DC=org,O=Shop\, Inc.,CN=alice`,
		"ssl_cert_login_from = common_name":         "alice",
		fromSAN + "ssl_cert_login_san_index = 1":    "b.example",
		fromSAN + "ssl_cert_login_san_index = 2":    "",
		fromSAN + "ssl_cert_login_san_type = email": "a@example.org",
		fromSAN + "ssl_cert_login_san_type = uri":   "spiffe://shop",
	} {
		expect(t, lines, mustLoad(t, external+lines).Node.Identify(certificate), want)
	}
	if mustLoad(t, "ssl_options.verify = verify_peer").Node.Identify != nil {
		t.Error("certificates log in although EXTERNAL is not among the mechanisms")
	}
}
