// Package stock is a small stock list, for the tests to cut at random places.
package stock

import (
	"fmt"
	"sort"
	"strings"
)

type Item struct {
	Name  string  `json:"name"`
	Price float64 `json:"price,omitempty"`
}

/* Parse reads name=price pairs. It doesn't mind spaces. */
func Parse(lines []string) (items []Item, err error) {
	for _, line := range lines {
		name, price, found := strings.Cut(line, "=")
		switch {
		case !found:
			return nil, fmt.Errorf("no \"=\" in %q (line)", line)
		case strings.ContainsRune(name, '{'):
			continue
		}
		item := Item{Name: strings.TrimSpace(name)}
		if _, err := fmt.Sscan(price, &item.Price); err != nil {
			return nil, err
		} else if item.Price > 0.5 {
			items = append(items, item)
		}
	}
	sort.Slice(items, func(a, b int) bool {
		return items[a].Price < items[b].Price
	})
	return items, nil
}
