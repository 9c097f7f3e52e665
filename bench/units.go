package bench

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Duration decodes from text such as "250ms", or from a bare number of seconds.
type Duration time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		parsed, err = time.ParseDuration(string(text) + "s")
	}
	if err != nil {
		return fmt.Errorf("%q is not a number of seconds or a duration such as 250ms", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string { return time.Duration(d).String() }

// SizeMix is the body sizes that a producer draws from. As text it is one size, such as "1KiB",
// or sizes with weights, such as "100:90,4KiB:9,1MiB:1".
type SizeMix []WeightedSize

// WeightedSize is one size of a mix. Its share of the messages is its share of the weights.
type WeightedSize struct {
	Bytes  int
	Weight int
}

// Bytes returns the mix in which every body has the same size.
func Bytes(size int) SizeMix { return SizeMix{{Bytes: size, Weight: 1}} }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *SizeMix) UnmarshalText(text []byte) error {
	*m = nil
	for part := range strings.SplitSeq(string(text), ",") {
		size, weight, weighted := strings.Cut(strings.TrimSpace(part), ":")
		if !weighted {
			weight = "1"
		}
		unit := 1
		if number, ok := strings.CutSuffix(size, "KiB"); ok {
			size, unit = number, 1<<10
		} else if number, ok := strings.CutSuffix(size, "MiB"); ok {
			size, unit = number, 1<<20
		}
		count, sizeErr := strconv.Atoi(size)
		share, weightErr := strconv.Atoi(weight)
		if sizeErr != nil || weightErr != nil || count < 0 || count > math.MaxInt/unit {
			return fmt.Errorf("%q is not a size such as 256 or 4KiB, or a size and a weight such as 4KiB:10", part)
		}
		*m = append(*m, WeightedSize{Bytes: count * unit, Weight: share})
	}
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (m SizeMix) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m SizeMix) String() string {
	if len(m) == 1 {
		return strconv.Itoa(m[0].Bytes)
	}
	parts := make([]string, len(m))
	for i, size := range m {
		parts[i] = fmt.Sprintf("%d:%d", size.Bytes, size.Weight)
	}
	return strings.Join(parts, ",")
}
