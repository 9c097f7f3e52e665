package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxBytes is the largest size that a key may give.
const maxBytes = 1 << 60

var sizeSyntax = regexp.MustCompile(`^(?i)(\d+)\s*(?:([kmgtp])(i?)b?)?$`)

// parser turns a value into what a key means by it.
type parser[T any] func(value string) (T, error)

// set returns the action that stores a parsed value in a field.
func set[T any](parse parser[T], field func(*builder) *T) action {
	return with(parse, func(b *builder, _ entry, value T) { *field(b) = value })
}

// with returns the action that hands a parsed value on.
func with[T any](parse parser[T], use func(*builder, entry, T)) action {
	return func(b *builder, e entry) error {
		value, err := parse(e.value)
		if err == nil {
			use(b, e, value)
		}
		return err
	}
}

func text(value string) (string, error) { return value, nil }

func nonEmpty(value string) (string, error) {
	if value == "" {
		return "", errors.New("must not be empty")
	}
	return value, nil
}

func password(value string) (string, error) {
	if strings.HasPrefix(value, "encrypted:") {
		return "", errors.New("encrypted values are not supported: use $(VARIABLE)")
	}
	return nonEmpty(value)
}

func choice[T any](meanings map[string]T) parser[T] {
	return func(value string) (T, error) {
		meaning, known := meanings[strings.ToLower(value)]
		if !known {
			return meaning, fmt.Errorf("must be %s", strings.Join(slices.Sorted(maps.Keys(meanings)), " or "))
		}
		return meaning, nil
	}
}

func word(words ...string) parser[string] {
	meanings := map[string]string{}
	for _, w := range words {
		meanings[w] = w
	}
	return choice(meanings)
}

var boolean = choice(map[string]bool{"true": true, "false": false})

func integer[T ~int | ~int64 | ~uint16](lowest, highest T) parser[T] {
	return func(value string) (T, error) {
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil || n < int64(lowest) || n > int64(highest) {
			return 0, fmt.Errorf("must be a whole number from %d to %d", lowest, highest)
		}
		return T(n), nil
	}
}

func milliseconds(value string) (time.Duration, error) {
	n, err := integer[int64](1, math.MaxInt64/int64(time.Millisecond)/2)(value)
	return time.Duration(n) * time.Millisecond, err
}

func fraction(highest float64) parser[float64] {
	return func(value string) (float64, error) {
		if f, err := strconv.ParseFloat(value, 64); err == nil && f >= 0 && f <= highest {
			return f, nil
		}
		return 0, fmt.Errorf("must be a number from 0 to %g, such as 0.6", highest)
	}
}

// size takes RabbitMQ's units: MB is a million bytes, and MiB is 2^20.
func size(value string) (uint64, error) {
	if parts := sizeSyntax.FindStringSubmatch(value); parts != nil {
		n, _ := strconv.ParseFloat(parts[1], 64)
		base := 1000.0
		if parts[3] != "" {
			base = 1024
		}
		if parts[2] != "" {
			n *= math.Pow(base, float64(1+strings.Index("kmgtp", strings.ToLower(parts[2]))))
		}
		if n <= maxBytes {
			return uint64(n), nil
		}
	}
	return 0, errors.New("must be a whole number of bytes, or one with a unit such as 500MB or 2GiB, up to 1024PiB")
}

// watermark is a size that is never zero, which would mean that it is not set.
func watermark(value string) (uint64, error) {
	n, err := size(value)
	return max(n, 1), err
}
