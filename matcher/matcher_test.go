package matcher

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

type exchangeType struct {
	create func() Matcher[int]
	model  func(*Binding[int], message) bool
}

func forEachType(t *testing.T, test func(*testing.T, exchangeType)) {
	for name, kind := range map[string]exchangeType{
		"direct":  {NewDirect[int], directModel},
		"fanout":  {NewFanout[int], fanoutModel},
		"topic":   {NewTopic[int], topicModel},
		"headers": {NewHeaders[int], headersModel},
	} {
		t.Run(name, func(t *testing.T) { test(t, kind) })
	}
}

// matched returns the distinct targets of a message, in order.
func matched(m Matcher[int], msg message, scratch *Scratch) []int {
	var targets []int
	for _, target := range m.Match(nil, []byte(msg.key), msg.properties(), scratch) {
		targets = append(targets, *target)
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

func (e exchangeType) expected(bound []*Binding[int], msg message) []int {
	var targets []int
	for _, b := range bound {
		if e.model(b, msg) {
			targets = append(targets, *b.Target)
		}
	}
	slices.Sort(targets)
	return targets
}

func TestMatchersAgreeWithTheirModels(t *testing.T) {
	var scratch Scratch
	forEachType(t, func(t *testing.T, kind exchangeType) {
		rapid.Check(t, func(t *rapid.T) {
			m, lastTarget := kind.create(), 0
			var bound []*Binding[int]
			t.Repeat(map[string]func(*rapid.T){
				"bind": func(t *rapid.T) {
					key, arguments := keys.Draw(t, "key"), bindingArguments.Draw(t, "arguments")
					for range rapid.SampledFrom([]int{1, 1, 2, 70}).Draw(t, "copies") {
						lastTarget++
						bound = append(bound, &Binding[int]{Key: key, Arguments: arguments, Target: new(lastTarget)})
						m.Bind(bound[len(bound)-1])
					}
				},
				"unbind": func(t *rapid.T) {
					from := rapid.IntRange(0, len(bound)).Draw(t, "from")
					to := rapid.IntRange(from, len(bound)).Draw(t, "to")
					for _, b := range bound[from:to] {
						m.Unbind(b)
					}
					bound = slices.Delete(bound, from, to)
				},
				"": func(t *rapid.T) {
					msg := message{keys.Draw(t, "key"), headerTables.Draw(t, "headers")}
					if got, want := matched(m, msg, &scratch), kind.expected(bound, msg); !slices.Equal(got, want) {
						t.Fatalf("matched %v, want %v", got, want)
					}
				},
			})
		})
	})
}

// examples returns bindings whose targets are their indexes, and messages to match against them.
func examples(bindingCount, messageCount int) (bindings []*Binding[int], messages []message) {
	for i := range bindingCount {
		bindings = append(bindings, &Binding[int]{Key: keys.Example(i), Arguments: bindingArguments.Example(i), Target: new(i)})
	}
	for i := range messageCount {
		messages = append(messages, message{keys.Example(i), headerTables.Example(i)})
	}
	return bindings, messages
}

func TestReadersSeeSteadyBindingsWhileOthersChange(t *testing.T) {
	const steadyCount, rounds = 40, 20
	bindings, messages := examples(600, 50)
	steady, changing := bindings[:steadyCount], bindings[steadyCount:]
	forEachType(t, func(t *testing.T, kind exchangeType) {
		m := kind.create()
		for _, b := range steady {
			m.Bind(b)
		}
		var stop atomic.Bool
		var started, readers sync.WaitGroup
		for range 2 {
			started.Add(1)
			readers.Go(func() {
				var required, allowed [][]int
				for _, msg := range messages {
					required, allowed = append(required, kind.expected(steady, msg)), append(allowed, kind.expected(bindings, msg))
				}
				started.Done()
				var scratch Scratch
				for i := 0; !stop.Load(); i = (i + 1) % len(messages) {
					if got := matched(m, messages[i], &scratch); !isSubset(required[i], got) || !isSubset(got, allowed[i]) {
						t.Errorf("matched %v, want at least %v and at most %v", got, required[i], allowed[i])
						return
					}
				}
			})
		}
		started.Wait()
		random := rand.New(rand.NewPCG(1, 2))
		for range rounds {
			for _, b := range changing {
				m.Bind(b)
			}
			for _, i := range random.Perm(len(changing)) {
				m.Unbind(changing[i])
			}
		}
		stop.Store(true)
		readers.Wait()
		for _, b := range steady {
			m.Unbind(b)
		}
	})
}

func isSubset(part, sortedWhole []int) bool {
	return !slices.ContainsFunc(part, func(n int) bool {
		_, found := slices.BinarySearch(sortedWhole, n)
		return !found
	})
}

func TestMatchDoesNotAllocate(t *testing.T) {
	forEachType(t, func(t *testing.T, kind exchangeType) {
		bindings, messages := examples(200, 30)
		for _, value := range nearlyEqualValues {
			messages = append(messages, message{"a.a-word-that-is-longer-than-any-stack-buffer", table("a", value)})
		}
		m := kind.create()
		for _, b := range bindings {
			m.Bind(b)
		}
		var scratch Scratch
		var dst []*int
		for _, msg := range messages {
			key, properties := []byte(msg.key), msg.properties()
			match := func() { dst = m.Match(dst[:0], key, properties, &scratch) }
			match()
			if allocations := testing.AllocsPerRun(5, match); allocations != 0 {
				t.Errorf("%v allocations for %q", allocations, msg)
			}
		}
	})
}

// A test that counts bytes catches quadratic copying and rebuilding without reading a clock.
func TestBindingAllocatesLinearly(t *testing.T) {
	for name, shape := range bindShapes {
		t.Run(name, func(t *testing.T) {
			few, many := bytesAllocated(shape.cycle(1_000)), bytesAllocated(shape.cycle(16_000))
			if many > 3*16*few {
				t.Errorf("16 times the bindings took %d bytes against %d", many, few)
			}
		})
	}
}

func ExampleNewTopic() {
	m := NewTopic[string]()
	m.Bind(&Binding[string]{Key: "orders.#", Target: new("audit")})
	m.Bind(&Binding[string]{Key: "orders.*", Target: new("billing")})
	for _, queue := range m.Match(nil, []byte("orders"), nil, new(Scratch)) {
		fmt.Println(*queue)
	}
	// Output: audit
}
