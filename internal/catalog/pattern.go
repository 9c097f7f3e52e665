package catalog

import (
	"sync"
	"time"

	"github.com/dlclark/regexp2"
)

const (
	// MaxPatternSize is the longest regular expression in a permission or a policy, in bytes.
	MaxPatternSize = 64 << 10
	// matchPatience ends a match that backtracks without bound. It then counts as no match.
	matchPatience = 200 * time.Millisecond
)

// pattern is an unanchored regular expression over bytes, as Erlang's are.
// The zero value matches nothing.
type pattern struct {
	matchesAll bool
	expression *regexp2.Regexp
}

var subjects = sync.Pool{New: func() any { return new([]rune) }}

func compilePattern(field, source string) (pattern, error) {
	if err := checkSize(field, len(source), MaxPatternSize); err != nil {
		return pattern{}, err
	}
	if source == ".*" || source == "^.*" || source == "" {
		return pattern{matchesAll: true}, nil
	}
	expression, err := regexp2.Compile(string(appendWidened(nil, []byte(source))), regexp2.RE2)
	if err != nil {
		return pattern{}, invalid("%s is not a regular expression: %v", field, err)
	}
	expression.MatchTimeout = matchPatience
	return pattern{expression: expression}, nil
}

func (p *pattern) matches(name []byte) bool {
	if p.expression == nil {
		return p.matchesAll
	}
	subject := subjects.Get().(*[]rune)
	defer subjects.Put(subject)
	*subject = appendWidened((*subject)[:0], name)
	matched, _ := p.expression.MatchRunes(*subject)
	return matched
}

func appendWidened(dst []rune, bytes []byte) []rune {
	for _, b := range bytes {
		dst = append(dst, rune(b))
	}
	return dst
}
