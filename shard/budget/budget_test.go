package budget

import "testing"

func TestSharesFollowTheNumberOfActiveMembers(t *testing.T) {
	b, members := Budget{Total: 1000, Least: 20, Most: 400}, make([]Member, 100)
	for _, step := range []struct {
		now           int64
		active, share int
	}{
		{10 * period, 1, 400},
		{10 * period, 10, 100},
		{11 * period, 2, 100}, // the others may yet come
		{12 * period, 4, 250},
		{12 * period, 100, 20},
		{20 * period, 1, 400},
	} {
		share := 0
		for i := range step.active {
			share = b.Share(&members[i], step.now)
		}
		if share != step.share {
			t.Errorf("%d members at %d get %d each, want %d", step.active, step.now, share, step.share)
		}
	}
}
