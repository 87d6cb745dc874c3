package openshell

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
)

// These are the fields of middleware.proto that the service uses. They are
// tagged by hand because generated code registers itself at every start of the
// binary. The tests speak through the .proto, and so hold the two together.

const (
	operationHTTPRequest = 1
	phasePreCredentials  = 1
	decisionAllow        = 1
	decisionDeny         = 2
)

type describeRequest struct {
	message
	Gateway *peer `protobuf:"bytes,1,opt,name=gateway,proto3"`
}

type peer struct {
	Protocol  *version `protobuf:"bytes,1,opt,name=protocol_version,proto3"`
	Name      string   `protobuf:"bytes,2,opt,name=implementation_name,proto3"`
	Version   string   `protobuf:"bytes,3,opt,name=implementation_version,proto3"`
	Supported []string `protobuf:"bytes,4,rep,name=supported_capabilities,proto3"`
	Required  []string `protobuf:"bytes,5,rep,name=required_capabilities,proto3"`
}

type version struct {
	Major uint32 `protobuf:"varint,1,opt,name=major,proto3"`
}

type manifest struct {
	message
	Name      string     `protobuf:"bytes,1,opt,name=name,proto3"`
	Version   string     `protobuf:"bytes,2,opt,name=service_version,proto3"`
	Bindings  []*binding `protobuf:"bytes,3,rep,name=bindings,proto3"`
	Audience  string     `protobuf:"bytes,4,opt,name=expected_audience,proto3"`
	Extension *peer      `protobuf:"bytes,5,opt,name=extension,proto3"`
}

type binding struct {
	Operation  int32  `protobuf:"varint,1,opt,name=operation,proto3"`
	Phase      int32  `protobuf:"varint,2,opt,name=phase,proto3"`
	MaxPayload uint64 `protobuf:"varint,3,opt,name=max_payload_bytes,proto3"`
}

type validateRequest struct {
	message
	Config     []byte `protobuf:"bytes,1,opt,name=config,proto3"` // encoded; empty if it has no field
	Middleware string `protobuf:"bytes,2,opt,name=middleware_name,proto3"`
}

type validateResponse struct {
	message
	Valid  bool   `protobuf:"varint,1,opt,name=valid,proto3"`
	Reason string `protobuf:"bytes,2,opt,name=reason,proto3"`
}

type evaluation struct {
	message
	Phase      int32           `protobuf:"varint,1,opt,name=phase,proto3"`
	Context    *requestContext `protobuf:"bytes,2,opt,name=context,proto3"`
	Target     *target         `protobuf:"bytes,4,opt,name=target,proto3"`
	Headers    []*header       `protobuf:"bytes,5,rep,name=headers,proto3"`
	Body       []byte          `protobuf:"bytes,6,opt,name=body,proto3"`
	Middleware string          `protobuf:"bytes,7,opt,name=middleware_name,proto3"`
}

type requestContext struct {
	Sandbox string `protobuf:"bytes,2,opt,name=sandbox_id,proto3"`
}

type target struct {
	Scheme string `protobuf:"bytes,1,opt,name=scheme,proto3"`
	Host   string `protobuf:"bytes,2,opt,name=host,proto3"`
	Port   uint32 `protobuf:"varint,3,opt,name=port,proto3"`
	Method string `protobuf:"bytes,4,opt,name=method,proto3"`
	Path   string `protobuf:"bytes,5,opt,name=path,proto3"`
	Query  string `protobuf:"bytes,6,opt,name=query,proto3"`
}

type header struct {
	Name  string `protobuf:"bytes,1,opt,name=name,proto3"`
	Value string `protobuf:"bytes,2,opt,name=value,proto3"`
}

type result struct {
	message
	Decision   int32       `protobuf:"varint,1,opt,name=decision,proto3"`
	Reason     string      `protobuf:"bytes,2,opt,name=reason,proto3"`
	Mutations  []*mutation `protobuf:"bytes,5,rep,name=header_mutations,proto3"`
	ReasonCode string      `protobuf:"bytes,8,opt,name=reason_code,proto3"`
}

type mutation struct {
	Remove *header `protobuf:"bytes,2,opt,name=remove,proto3"` // with only a name
}

// message makes a tagged struct a [protoadapt.MessageV1].
type message struct{}

func (message) Reset()         {}
func (message) String() string { return "" }
func (message) ProtoMessage()  {}

// codec is given only new messages to fill, so none needs resetting.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(value any) ([]byte, error) {
	return proto.Marshal(protoadapt.MessageV2Of(value.(protoadapt.MessageV1)))
}

func (codec) Unmarshal(data []byte, value any) error {
	return proto.Unmarshal(data, protoadapt.MessageV2Of(value.(protoadapt.MessageV1)))
}
