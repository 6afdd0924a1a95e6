package orsv1

import "github.com/trvs/trvs/internal/core/fault"

// The codes that the format gives its refusals.
const (
	// orsBadRequest means that a request to /ors/v1 cannot be read.
	orsBadRequest fault.Code = "ORS_BAD_REQUEST"
	// orsBodyTooLarge means that a request to /ors/v1 passes the limit on its size.
	orsBodyTooLarge fault.Code = "ORS_BODY_TOO_LARGE"
	// orsNotFound means that /ors/v1 has no such route.
	orsNotFound fault.Code = "ORS_NOT_FOUND"
	// kernelTaskUnknown means that /ors/v1 has no task with that id or name.
	kernelTaskUnknown fault.Code = "KERNEL_TASK_UNKNOWN"
	// orsSessionUnknown means that /ors/v1 has no session with that id.
	orsSessionUnknown fault.Code = "ORS_SESSION_UNKNOWN"
	// orsToolUnknown means that a session of /ors/v1 has no tool with that name.
	orsToolUnknown fault.Code = "ORS_TOOL_UNKNOWN"
	// orsSessionFinished means that a session of /ors/v1 has ended.
	orsSessionFinished fault.Code = "ORS_SESSION_FINISHED"
	// orsPublishFailed means that the evidence could not be saved. The session is still open.
	orsPublishFailed fault.Code = "ORS_PUBLISH_FAILED"
	// orsNoEvidence means that a fault of the machine or the task left the episode unscored.
	orsNoEvidence fault.Code = "ORS_NO_EVIDENCE"
	// orsSubmissionPatch means that a submitted patch does not apply. The session is still open.
	orsSubmissionPatch fault.Code = "ORS_SUBMISSION_PATCH"
	// orsInternal means that the server met an error that has no code.
	orsInternal fault.Code = "ORS_INTERNAL"
)
