// Package budget divides memory among those that are using it now, so that a few get large
// windows and thousands together get not much more.
package budget

// period is how long a member counts as active, in milliseconds: from one to two of these.
const period = 500

// Budget is an amount of bytes to divide. It belongs to one shard.
type Budget struct {
	Total, Least, Most int

	epoch             int64
	current, previous int // members seen in this period and in the one before
}

// Member is one user of a budget. The zero value is ready.
type Member struct{ epoch int64 }

// Share counts a member as active, and returns its part. now is in milliseconds.
func (b *Budget) Share(m *Member, now int64) int {
	if epoch := now / period; epoch != b.epoch {
		if b.previous = b.current; epoch != b.epoch+1 {
			b.previous = 0
		}
		b.epoch, b.current = epoch, 0
	}
	if m.epoch != b.epoch {
		m.epoch = b.epoch
		b.current++
	}
	return min(max(b.Total/max(b.current, b.previous, 1), b.Least), b.Most)
}
