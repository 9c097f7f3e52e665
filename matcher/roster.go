package matcher

// roster lists the live bindings of an index that only grows, and says when to rebuild that index.
// It weighs bindings by their size, so that the unbinds have always paid for the rebuild.
type roster[T any] struct {
	bindings      []*Binding[T]
	live, garbage int
}

func (b *Binding[T]) weight() int { return 1 + len(b.Key) + len(b.Arguments) }

func (r *roster[T]) add(b *Binding[T]) {
	b.rosterIndex = len(r.bindings)
	r.bindings = append(r.bindings, b)
	r.live += b.weight()
}

// remove reports whether garbage now outweighs what is live. The caller must then rebuild.
func (r *roster[T]) remove(b *Binding[T]) (rebuild bool) {
	last := len(r.bindings) - 1
	moved := r.bindings[last]
	moved.rosterIndex = b.rosterIndex
	r.bindings[b.rosterIndex] = moved
	r.bindings[last] = nil
	r.bindings = r.bindings[:last]

	r.live -= b.weight()
	r.garbage += b.weight()
	if r.garbage <= r.live {
		return false
	}
	r.bindings, r.garbage = append([]*Binding[T](nil), r.bindings...), 0
	return true
}
