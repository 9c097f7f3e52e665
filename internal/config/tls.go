package config

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

const (
	// defaultDepth is how many intermediates a client's chain may have, as in Erlang.
	defaultDepth = 10
	maxDepth     = 255
)

// tlsOptions is ssl_options, or its like for the management port.
type tlsOptions struct {
	certFile, keyFile, caFile *entry
	verify                    *entry // nil unless verify_peer
	demandedBy                *entry // fail_if_no_peer_cert = true
	optional, noTickets       bool
	depth                     *int
	protocols
}

func tlsRules(prefix string, of func(*builder) *tlsOptions) []rule {
	list := []rule{
		{"certfile", with(nonEmpty, func(b *builder, e entry, _ string) { of(b).certFile = &e })},
		{"keyfile", with(nonEmpty, func(b *builder, e entry, _ string) { of(b).keyFile = &e })},
		{"cacertfile", with(nonEmpty, func(b *builder, e entry, _ string) { of(b).caFile = &e })},
		{"verify", with(word("verify_peer", "verify_none"), func(b *builder, e entry, mode string) {
			if mode == "verify_peer" {
				of(b).verify = &e
			}
		})},
		{"fail_if_no_peer_cert", with(boolean, func(b *builder, e entry, on bool) {
			if of(b).optional = !on; on {
				of(b).demandedBy = &e
			}
		})},
		{"depth", with(integer(0, maxDepth), func(b *builder, _ entry, depth int) { of(b).depth = &depth })},
		{"reuse_sessions", with(boolean, func(b *builder, _ entry, on bool) { of(b).noTickets = !on })},
		{"versions.*", with(tlsVersion, func(b *builder, e entry, version uint16) { of(b).addVersion(b, e, version) })},
		{"ciphers.*", with(nonEmpty, func(b *builder, e entry, name string) { of(b).addCipher(b, e, name) })},
		{"crl_check", only("false", "revocation lists are not supported")},
		{"password", refuse("encrypted keys are not supported: decrypt it with `openssl pkey`, and keep the file private")},
		{"cert key.* psk_identity crl_sources.**", refuse(unsupported)},
		{"honor_cipher_order honor_ecc_order client_renegotiation secure_renegotiate dh dhfile log_level log_alert bypass_pem_cache",
			skip("Go's TLS orders the ciphers itself, never renegotiates, and uses only elliptic curves")},
	}
	for i := range list {
		list[i].keys = prefix + "." + strings.ReplaceAll(list[i].keys, " ", " "+prefix+".")
	}
	return list
}

func (o *tlsOptions) build(listener entry) (*tls.Config, error) {
	switch {
	case o.certFile == nil:
		return nil, listener.fault(errors.New("needs a certfile and a keyfile among its TLS options"))
	case o.verify != nil && o.caFile == nil:
		return nil, o.verify.fault(errors.New("verify_peer needs a cacertfile"))
	case o.verify == nil && o.demandedBy != nil:
		return nil, o.demandedBy.fault(errors.New("needs verify = verify_peer"))
	}
	identity, err := o.loadIdentity()
	if err != nil {
		return nil, err
	}
	authorities, err := o.loadAuthorities()
	if err != nil {
		return nil, err
	}
	if len(identity.Certificate) == 1 {
		identity.Certificate = append(identity.Certificate, intermediates(identity.Leaf, authorities)...)
	}
	// Small first records serve browsers. Here they would only cost more encryptions.
	config := &tls.Config{Certificates: []tls.Certificate{identity}, SessionTicketsDisabled: o.noTickets, DynamicRecordSizingDisabled: true}
	if o.verify != nil {
		o.verifyClients(config, authorities)
	}
	return config, o.restrict(config)
}

func (o *tlsOptions) loadIdentity() (identity tls.Certificate, err error) {
	keyFile := cmp.Or(o.keyFile, o.certFile)
	certificate, certErr := readPEM(o.certFile)
	key, keyErr := readPEM(keyFile)
	if err = cmp.Or(certErr, keyErr); err != nil {
		return identity, err
	}
	if identity, err = tls.X509KeyPair(certificate, key); err != nil {
		return identity, keyFile.fault(err)
	}
	return identity, nil
}

func (o *tlsOptions) loadAuthorities() (authorities []*x509.Certificate, err error) {
	if o.caFile == nil {
		return nil, nil
	}
	text, err := readPEM(o.caFile)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		// A system's bundle may hold one that Go does not take. It is then not trusted.
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			authorities = append(authorities, certificate)
		}
	}
	if len(authorities) == 0 {
		return nil, o.caFile.fault(errors.New("the file holds no PEM certificate"))
	}
	return authorities, nil
}

func readPEM(e *entry) ([]byte, error) {
	text, err := readText(e.value)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot read the file: %w", failure.Err) // a key might have been pasted for its path
	}
	if err != nil {
		return nil, e.fault(err)
	}
	return []byte(text), nil
}

// intermediates completes a server's chain from the cacertfile, as Erlang does.
func intermediates(below *x509.Certificate, authorities []*x509.Certificate) (chain [][]byte) {
	for len(chain) < defaultDepth {
		i := slices.IndexFunc(authorities, func(above *x509.Certificate) bool {
			return bytes.Equal(below.RawIssuer, above.RawSubject) && below.CheckSignatureFrom(above) == nil
		})
		if i < 0 || bytes.Equal(authorities[i].RawIssuer, authorities[i].RawSubject) {
			break
		}
		below = authorities[i]
		chain = append(chain, below.Raw)
	}
	return chain
}

func (o *tlsOptions) verifyClients(config *tls.Config, authorities []*x509.Certificate) {
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	if o.optional {
		config.ClientAuth = tls.VerifyClientCertIfGiven
	}
	for _, authority := range authorities {
		config.ClientCAs.AddCert(authority)
	}
	depth := *cmp.Or(o.depth, new(defaultDepth))
	const leafAndRoot = 2
	config.VerifyConnection = func(state tls.ConnectionState) error {
		short := func(chain []*x509.Certificate) bool { return len(chain) <= depth+leafAndRoot }
		if len(state.VerifiedChains) > 0 && !slices.ContainsFunc(state.VerifiedChains, short) {
			return fmt.Errorf("the client's chain has more than %d intermediates", depth)
		}
		return nil
	}
}
