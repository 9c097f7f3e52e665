// Package matcher finds the bindings that a message matches, for each of the four exchange types.
//
// One writer binds and unbinds in place while any number of readers match, with no lock and no
// shared write. A match sees every change that returned before it began, and never misses a
// binding that stays bound while it runs.
package matcher

import "leveret.example/leveret/frame"

// Binding ties a target to a key and arguments. Its fields must not change while it is bound, and
// it is bound to one matcher at a time.
type Binding[T any] struct {
	Key       string
	Arguments frame.Table
	Target    *T

	// The rest tells the writer where the binding is filed.
	link        *link[T]
	place       *place
	rosterIndex int
}

// Matcher holds one exchange's bindings.
type Matcher[T any] interface {
	// Bind adds a binding. It does not look for duplicates.
	Bind(*Binding[T])
	// Unbind removes a binding, given the pointer that was bound.
	Unbind(*Binding[T])
	// Match appends the target of every matching binding, in no set order; a target may repeat.
	// The properties must have passed Check.
	Match(dst []*T, key []byte, properties frame.Properties, scratch *Scratch) []*T
}

// Scratch is one reader's working memory, shared between all matchers. The zero value is ready.
// Match allocates only while its scratch and dst are still growing.
type Scratch struct {
	topic   topicScratch
	headers headersScratch
}
