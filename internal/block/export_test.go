package block

func (b *Block) HasEchoes() bool { return b.hasEchoes }
