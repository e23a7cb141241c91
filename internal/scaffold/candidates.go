package scaffold

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"onesource/internal/schema"
)

// The scores of a business column's name, shown for the master column customer.name.
const (
	prefixedNameScore = 1   // customer_name
	codeNameScore     = 0.8 // customer_code, for the master column id, code or customer_id
	equalNameScore    = 0.6 // name
	suffixNameScore   = 0.3 // buyer_name
)

// listMatchCandidates returns the possible matches: on the master's primary key,
// and on each master column that is indexed or named like a code, for which a business column has a similar name.
func listMatchCandidates(ctx context.Context, business *schema.Table, master Table) [][]ColumnPair {
	compareNames := func(a, b ColumnPair) int {
		return cmp.Compare(scoreMatchNames(a, master.Schema.Name), scoreMatchNames(b, master.Schema.Name))
	}
	var candidates [][]ColumnPair
	var compositeMatch []ColumnPair
	for _, masterColumn := range master.Schema.Columns {
		isKey := slices.Contains(master.Schema.Key, masterColumn)
		var pairs []ColumnPair
		for _, businessColumn := range business.Columns {
			pair := ColumnPair{Business: businessColumn, Master: masterColumn}
			isPlausible := isKey || scoreMatchNames(pair, master.Schema.Name) > 0
			if isPlausible && canMatch(businessColumn, masterColumn) {
				pairs = append(pairs, pair)
			}
		}
		if len(pairs) == 0 {
			continue
		}
		if isKey && len(master.Schema.Key) > 1 {
			compositeMatch = append(compositeMatch, slices.MaxFunc(pairs, compareNames))
			continue
		}
		_, isCode := cutCodeSuffix(masterColumn.Name)
		if isKey || isCode || master.Reader.CheckIndex(ctx, master.Schema, []schema.Column{masterColumn}) == nil {
			for _, pair := range pairs {
				candidates = append(candidates, []ColumnPair{pair})
			}
		}
	}
	if len(compositeMatch) == len(master.Schema.Key) {
		candidates = append(candidates, compositeMatch)
	}
	return candidates
}

func haveCompatibleTypes(a, b schema.Column) bool {
	return a.BaseType == b.BaseType || (a.IsExactNumeric() && b.IsExactNumeric()) || (a.IsText() && b.IsText())
}

// canMatch also accepts text against a number or a UUID, which a match converts.
func canMatch(a, b schema.Column) bool {
	isCodeType := func(column schema.Column) bool { return column.IsText() || column.IsExactNumeric() }
	pair := ColumnPair{Business: a, Master: b}
	return haveCompatibleTypes(a, b) || pair.isUUIDAsText() || (isCodeType(a) && isCodeType(b))
}

var (
	codeSuffixPattern = regexp.MustCompile(`(id|code|cd|no|num|number|key|ref|sku)$`)
	// auditNamePattern matches the columns that describe a row itself, and so are no copies however equal they are.
	auditNamePattern = regexp.MustCompile(
		`^(last)?(updated?|modified|created?|changed)(at|on|by|date|time)?$|^version$`)
)

// cutCodeSuffix returns the normalized name without a suffix such as id or code, and whether it had one.
func cutCodeSuffix(name string) (stem string, isCode bool) {
	normalized := normalizeName(name)
	stem = codeSuffixPattern.ReplaceAllString(normalized, "")
	return stem, stem != normalized
}

// scoreMatchNames is scoreNames, but also finds two codes of one entity similar.
func scoreMatchNames(pair ColumnPair, masterTable string) float64 {
	score := scoreNames(pair, masterTable)
	businessStem, _ := cutCodeSuffix(pair.Business.Name)
	masterStem, isMasterCode := cutCodeSuffix(pair.Master.Name)
	entity := strings.TrimSuffix(normalizeName(masterTable), "s")
	namesEntity := func(stem string) bool { return len(stem) > 2 && strings.HasPrefix(entity, stem) }
	if isMasterCode && namesEntity(businessStem) && (masterStem == "" || namesEntity(masterStem)) {
		return max(score, codeNameScore)
	}
	return score
}

// scoreNames rates the similarity of the pair's names from 0 to 1, ignoring case and underscores.
func scoreNames(pair ColumnPair, masterTable string) float64 {
	business := normalizeName(pair.Business.Name)
	master := normalizeName(pair.Master.Name)
	prefix := normalizeName(masterTable)
	switch {
	case business == prefix+master, business == strings.TrimSuffix(prefix, "s")+master:
		return prefixedNameScore
	case business == master:
		return equalNameScore
	case strings.HasSuffix(business, master):
		return suffixNameScore
	}
	return 0
}

func normalizeName(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "", " ", "").Replace(name))
}
