package main

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"
)

const benchDescription = `Put load on any AMQP 0-9-1 broker, report rate and latency, and check every message.

Flags with a short spelling in brackets mean what they do in RabbitMQ PerfTest. Times are in seconds, or have a unit, as in 250ms.`

// parseBenchFlags prints the help if that is asked for.
func parseBenchFlags(arguments []string, out io.Writer) (*benchFlags, error) {
	flags := new(benchFlags)
	parser, err := kong.New(flags, kong.Name("leveret bench"), kong.Description(benchDescription),
		kong.NoDefaultHelp(), kong.Writers(out, out))
	if err != nil {
		return nil, err
	}
	known := spellings{}
	for _, flag := range parser.Model.Flags {
		known.add(flag)
	}
	if arguments, err = known.standardize(arguments); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(arguments)
	if err == nil && flags.Help {
		err = parsed.PrintUsage(false)
	}
	return flags, err
}

// spellings finds a flag by any of its names. As in PerfTest, each may follow one dash or two.
type spellings map[string]*kong.Flag

func (s spellings) add(flag *kong.Flag) {
	s[flag.Name] = flag
	for _, alias := range flag.Aliases {
		s[alias] = flag
	}
	if short := flag.Tag.Get("perftest"); short != "" {
		s[short] = flag
		flag.Help = fmt.Sprintf("[-%s] %s", short, flag.Help)
	}
}

var attachedNumber = regexp.MustCompile(`^(-[a-zA-Z])(\d)`)

// standardize rewrites each flag as --name or --name=value.
func (s spellings) standardize(arguments []string) (standard []string, err error) {
	for len(arguments) > 0 {
		if !strings.HasPrefix(arguments[0], "-") {
			return nil, fmt.Errorf("unexpected argument %q: every value follows its flag", arguments[0])
		}
		spelled, value, attached := strings.Cut(attachedNumber.ReplaceAllString(arguments[0], "$1=$2"), "=")
		arguments = arguments[1:]
		flag := s.find(spelled)
		switch {
		case flag == nil:
			return nil, fmt.Errorf("%s is not supported: leveret bench --help lists the flags that are", spelled)
		case attached:
			standard = append(standard, "--"+flag.Name+"="+value)
		case flag.IsBool():
			standard = append(standard, "--"+flag.Name)
		case len(arguments) == 0 || s.find(arguments[0]) != nil:
			return nil, fmt.Errorf("%s needs a value", spelled)
		default:
			for more := true; more; more = flag.Tag.Has("many") && len(arguments) > 0 && !strings.HasPrefix(arguments[0], "-") {
				standard, arguments = append(standard, "--"+flag.Name+"="+arguments[0]), arguments[1:]
			}
		}
	}
	return standard, nil
}

func (s spellings) find(spelled string) *kong.Flag {
	if name, dashed := strings.CutPrefix(spelled, "-"); dashed {
		return s[strings.TrimPrefix(name, "-")]
	}
	return nil
}

var quotedPassword = regexp.MustCompile(`(?i)(amqps?:/+[^:/@\s]*):\S*@`)

// hidePasswords covers a URI that was given where something else belongs, and is quoted back.
func hidePasswords(err error) error {
	if err == nil || !quotedPassword.MatchString(err.Error()) {
		return err
	}
	return errors.New(quotedPassword.ReplaceAllString(err.Error(), "$1:***@"))
}
