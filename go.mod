module github.com/daybook/daybook

go 1.26.0
