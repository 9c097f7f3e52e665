package matcher

// idSet is a set of small integers that empties in constant time: a position counts only if the
// member there agrees with it.
type idSet struct {
	members   []uint32
	positions []uint32 // by id
}

func (s *idSet) reset() { s.members = s.members[:0] }

// add returns how many members were added before id, and whether id is new.
func (s *idSet) add(id uint32) (position int, added bool) {
	s.positions = extended(s.positions, int(id)+1)
	position = int(s.positions[id])
	if position < len(s.members) && s.members[position] == id {
		return position, false
	}
	position = len(s.members)
	s.positions[id] = uint32(position)
	s.members = append(s.members, id)
	return position, true
}

// extended returns s, lengthened with zeros if it is shorter than n.
func extended[E any](s []E, n int) []E {
	if len(s) < n {
		return append(s, make([]E, n-len(s))...)
	}
	return s
}
