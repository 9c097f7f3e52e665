package config

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const commonNameOID = "2.5.4.3"

// attributeNames are as RabbitMQ spells them, which differs from crypto/x509 for several.
var attributeNames = map[string]string{
	commonNameOID: "CN", "2.5.4.4": "SN", "2.5.4.5": "SERIALNUMBER", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST",
	"2.5.4.10": "O", "2.5.4.11": "OU", "2.5.4.12": "TITLE", "2.5.4.42": "GIVENNAME", "2.5.4.43": "INITIALS",
	"2.5.4.44": "GENERATIONQUALIFIER", "2.5.4.65": "PSEUDONYM", "1.2.840.113549.1.9.1": "EMAILADDRESS",
	"0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC",
}

// certLogin is how a client certificate names a user.
type certLogin struct {
	enabledBy  *entry
	from, kind string
	index      int
}

func (b *builder) buildIdentify() error {
	switch e := b.login.enabledBy; {
	case e == nil:
	case b.amqpTLS.verify == nil:
		return e.fault(errors.New("EXTERNAL needs ssl_options.verify = verify_peer"))
	default:
		b.Node.Identify = b.login.name
	}
	return nil
}

func (l certLogin) name(certificate *x509.Certificate) string {
	switch l.from {
	case "distinguished_name":
		return distinguishedName(certificate)
	case "common_name":
		var names []string
		for _, attribute := range certificate.Subject.Names {
			if attribute.Type.String() == commonNameOID {
				names = append(names, fmt.Sprint(attribute.Value))
			}
		}
		return strings.Join(names, ",")
	}
	names := map[string][]string{
		"dns": certificate.DNSNames, "email": certificate.EmailAddresses,
		"ip": texts(certificate.IPAddresses), "uri": texts(certificate.URIs),
	}[l.kind]
	if l.index >= len(names) {
		return ""
	}
	return names[l.index]
}

func texts[T fmt.Stringer](values []T) (list []string) {
	for _, value := range values {
		list = append(list, value.String())
	}
	return list
}

// distinguishedName follows RFC 4514, from the subject as it was encoded: pkix.Name reorders it.
func distinguishedName(certificate *x509.Certificate) string {
	var subject pkix.RDNSequence
	if _, err := asn1.Unmarshal(certificate.RawSubject, &subject); err != nil {
		return ""
	}
	var parts []string
	for _, set := range slices.Backward(subject) {
		var attributes []string
		for _, attribute := range set {
			name, known := attributeNames[attribute.Type.String()]
			if !known {
				name = attribute.Type.String()
			}
			attributes = append(attributes, name+"="+escapeAttribute(fmt.Sprint(attribute.Value)))
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	return strings.Join(parts, ",")
}

func escapeAttribute(value string) string {
	var escaped []byte
	for i, c := range []byte(value) {
		switch {
		case c < ' ' || c >= '~':
			escaped = fmt.Appendf(escaped, `\%02X`, c)
		case strings.IndexByte(`"+,;<>\`, c) >= 0, c == '#' && i == 0, c == ' ' && (i == 0 || i == len(value)-1):
			escaped = append(escaped, '\\', c)
		default:
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
