package config

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"
)

// suitesOfTLS13 is how many there are. Go offers all of them or none.
const suitesOfTLS13 = 3

var tlsVersion = choice(map[string]uint16{
	"tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
})

// protocols are the versions and ciphers that are allowed. What is offered is never more than that.
type protocols struct {
	lastVersion, lastCipher *entry
	versions                []uint16
	suites                  map[uint16][]uint16 // by version
}

func (p *protocols) addVersion(b *builder, e entry, version uint16) {
	p.lastVersion, p.versions = &e, append(p.versions, version)
	if version < tls.VersionTLS12 {
		b.notice(e, "skipped: versions before TLS 1.2 are never offered")
	}
}

func (p *protocols) addCipher(b *builder, e entry, name string) {
	if p.lastCipher = &e; p.suites == nil {
		p.suites = map[uint16][]uint16{}
	}
	for _, suite := range tls.CipherSuites() {
		if version := slices.Max(suite.SupportedVersions); cipherName(suite.Name) == cipherName(name) {
			if !slices.Contains(p.suites[version], suite.ID) {
				p.suites[version] = append(p.suites[version], suite.ID)
			}
			return
		}
	}
	b.notice(e, "skipped: this cipher is not among those offered")
}

// cipherName is the same for a suite's name in OpenSSL and in the RFCs.
func cipherName(name string) string {
	name = strings.NewReplacer("TLS_", "", "WITH", "", "CBC", "", "_", "", "-", "").Replace(strings.ToUpper(name))
	return strings.Replace(name, "POLY1305SHA256", "POLY1305", 1)
}

func (p *protocols) restrict(config *tls.Config) error {
	offered := []uint16{tls.VersionTLS12, tls.VersionTLS13}
	if p.lastVersion != nil {
		if offered = slices.DeleteFunc(offered, func(v uint16) bool { return !slices.Contains(p.versions, v) }); len(offered) == 0 {
			return p.lastVersion.fault(errors.New("the versions must include tlsv1.2 or tlsv1.3"))
		}
	}
	if p.lastCipher != nil {
		if offered = slices.DeleteFunc(offered, func(v uint16) bool { return len(p.suites[v]) == 0 }); len(offered) == 0 {
			return p.lastCipher.fault(errors.New("none of the ciphers is offered in the allowed versions"))
		}
		if slices.Contains(offered, tls.VersionTLS13) && len(p.suites[tls.VersionTLS13]) < suitesOfTLS13 {
			return p.lastCipher.fault(errors.New("list all or none of TLS_AES_128_GCM_SHA256, TLS_AES_256_GCM_SHA384 " +
				"and TLS_CHACHA20_POLY1305_SHA256: those of TLS 1.3 cannot be switched off singly"))
		}
	}
	config.MinVersion, config.MaxVersion, config.CipherSuites = slices.Min(offered), slices.Max(offered), p.suites[tls.VersionTLS12]
	return nil
}
