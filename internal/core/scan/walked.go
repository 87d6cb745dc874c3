package scan

// walked is what a round has read of lists and columns, in the view. One random
// value in some hundred holds a word like "key". If each such word started a walk
// of its own down the same rows, the time would be quadratic.
type walked struct {
	list    span
	columns map[columnPlace]span
}

type columnPlace struct {
	separator    string
	index, cells int
}

func (col column) place() columnPlace { return columnPlace{col.separator, col.index, col.cells} }

func (w *walked) inColumn(col column, i int) bool { return w.columns[col.place()].holds(i) }

func (w *walked) noteColumn(col column, rows span) {
	if w.columns == nil {
		w.columns = map[columnPlace]span{}
	}
	w.columns[col.place()] = rows
}
