package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// maxTypos is how far an unknown key may be from the one that is suggested for it.
	maxTypos = 3
	// maxComparedKey bounds the work of finding a suggestion.
	maxComparedKey = 100
)

// action does what a line asks for.
type action func(*builder, entry) error

// rule is the meaning of some keys, separated by white space. In a key, * stands for any one
// segment, and a final ** for any number.
type rule struct {
	keys  string
	apply action
}

// rules are tried in order.
var rules = slices.Concat(
	listenerRules, loginRules, limitRules, nodeRules,
	tlsRules("ssl_options", func(b *builder) *tlsOptions { return &b.amqpTLS }),
	tlsRules("management.ssl", func(b *builder) *tlsOptions { return &b.webTLS }),
	tlsRules("management.listener.ssl_opts", func(b *builder) *tlsOptions { return &b.webTLS }),
	refusedRules, skippedRules,
)

func findRule(path []string) *rule {
	for i := range rules {
		for key := range strings.FieldsSeq(rules[i].keys) {
			if slices.EqualFunc(fill(key, path), path, strings.EqualFold) {
				return &rules[i]
			}
		}
	}
	return nil
}

// fill returns a rule's key, with the path's segments for its wildcards.
func fill(key string, path []string) []string {
	segments := strings.Split(key, ".")
	for i, segment := range segments {
		switch {
		case segment == "**":
			return append(segments[:i], path[min(i, len(path)):]...)
		case segment == "*" && i < len(path):
			segments[i] = path[i]
		}
	}
	return segments
}

// unknownKey names only a key that looks like one: a stray line of a secret may hold a '='.
func unknownKey(e entry) error {
	nearest, least := "", min(maxTypos, len(e.key)/3)+1
	for _, r := range rules {
		for key := range strings.FieldsSeq(r.keys) {
			key = strings.Join(fill(key, e.path), ".")
			if max(len(key), len(e.key)) > maxComparedKey {
				continue
			}
			if distance := levenshtein.ComputeDistance(strings.ToLower(e.key), strings.ToLower(key)); distance < least {
				nearest, least = key, distance
			}
		}
	}
	switch {
	case nearest != "":
		return fmt.Errorf("%s: unknown key %s: did you mean %s?", e.line, e.key, nearest)
	case len(e.path) > 1:
		return fmt.Errorf("%s: unknown key %s", e.line, e.key)
	}
	return fmt.Errorf("%s: unknown key", e.line)
}
