package store

// The kinds of [Entry], beside [Afresh].
const (
	KindSession   = "session"
	KindCall      = "call"
	KindResult    = "result"
	KindSandbox   = "sandbox"
	KindAdmission = "admission"
	KindLabel     = "label"
	KindOffer     = "offer"
	KindReceipt   = "receipt"
	KindEgress    = "egress"
	KindKey       = "key"
	KindToken     = "token"
	KindSwitch    = "switch"
	KindRevoke    = "revoke"
	KindException = "exception"
	KindTrust     = "trust"
	KindAnswer    = "answer"
	KindPolicy    = "policy"
	KindUndo      = "undo"
)

// Kinds lists the kinds of [Entry].
func Kinds() []string {
	return []string{
		KindSession, KindCall, KindResult, KindSandbox, KindAdmission, KindLabel, KindOffer, KindReceipt, KindEgress,
		KindKey, KindToken, KindSwitch, KindRevoke, KindException, KindTrust, KindAnswer, KindPolicy, KindUndo, Afresh,
	}
}
