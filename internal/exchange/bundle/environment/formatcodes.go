package environment

import "github.com/trvs/trvs/internal/core/fault"

// The codes that the format gives its refusals.
const (
	// batchAborted means that a batch on a package did not finish. The episodes so far are kept.
	batchAborted fault.Code = "BATCH_ABORTED"
	// episodeNotPersisted means that an episode of a batch could not be saved.
	episodeNotPersisted fault.Code = "EPISODE_NOT_PERSISTED"
	// bundleMissing means that a folder has no TRAAVIIS_BUNDLE.json.
	bundleMissing fault.Code = "BUNDLE_MISSING"
	// bundleMalformed means that a package's manifest does not have its format's shape.
	bundleMalformed fault.Code = "BUNDLE_MALFORMED"
	// bundleVersion means that a package's manifest has an unknown version.
	bundleVersion fault.Code = "BUNDLE_VERSION"
	// bundleEnvID means that the manifest's env_id does not start with env-.
	bundleEnvID fault.Code = "BUNDLE_ENV_ID"
	// bundlePathUnsafe means that the manifest lists a path that is not a plain relative one.
	bundlePathUnsafe fault.Code = "BUNDLE_PATH_UNSAFE"
	// bundleSelfMember means that the manifest lists itself.
	bundleSelfMember fault.Code = "BUNDLE_SELF_MEMBER"
	// bundleDuplicateMember means that the manifest lists a path twice.
	bundleDuplicateMember fault.Code = "BUNDLE_DUPLICATE_MEMBER"
	// bundleMode means that the manifest gives a mode other than 0644 or 0755.
	bundleMode fault.Code = "BUNDLE_MODE"
	// bundleNoncanonical means that the manifest's members are not sorted by path.
	bundleNoncanonical fault.Code = "BUNDLE_NONCANONICAL"
	// bundleIDMismatch means that the manifest's contents do not give the id that it declares.
	bundleIDMismatch fault.Code = "BUNDLE_ID_MISMATCH"
	// bundleSymlink means that a package holds a symbolic link or a special file.
	bundleSymlink fault.Code = "BUNDLE_SYMLINK"
	// bundleMemberMissing means that a file that the manifest lists is missing.
	bundleMemberMissing fault.Code = "BUNDLE_MEMBER_MISSING"
	// bundleMemberExtra means that a package holds a file that the manifest does not list.
	bundleMemberExtra fault.Code = "BUNDLE_MEMBER_EXTRA"
	// bundleMemberHash means that a file does not have the digest that the manifest gives.
	bundleMemberHash fault.Code = "BUNDLE_MEMBER_HASH"
	// bundleMemberMode means that a file does not have the mode that the manifest gives.
	bundleMemberMode fault.Code = "BUNDLE_MEMBER_MODE"
	// bundleEnvMismatch means that environment.json and the manifest name different environments.
	bundleEnvMismatch fault.Code = "BUNDLE_ENV_MISMATCH"
	// bundleNoEnvironment means that a package has no environment.json.
	bundleNoEnvironment fault.Code = "BUNDLE_NO_ENVIRONMENT"
	// bundleArchiveRoundtrip means that a package changed while it was archived.
	bundleArchiveRoundtrip fault.Code = "BUNDLE_ARCHIVE_ROUNDTRIP"
	// UnsafeArchive means that a package's archive has a link, a climbing path or a repeated name, or expands past a limit.
	UnsafeArchive fault.Code = "BUNDLE_ARCHIVE_UNSAFE"
	// destNotDir means that the destination is not a folder.
	destNotDir fault.Code = "DEST_NOT_DIR"
	// destNotEmpty means that the destination is not empty.
	destNotEmpty fault.Code = "DEST_NOT_EMPTY"
	// envMissing means that a source has no env.json, or a package no environment.json.
	envMissing fault.Code = "ENV_MISSING"
	// envMalformed means that an environment's document does not have its format's shape.
	envMalformed fault.Code = "ENV_MALFORMED"
	// envVersion means that an environment has an unknown version.
	envVersion fault.Code = "ENV_VERSION"
	// envMember means that an environment refers to a path that is not safely inside its package.
	envMember fault.Code = "ENV_MEMBER"
	// unknownSubstrate means that an environment has an unknown substrate_profile.
	unknownSubstrate fault.Code = "UNKNOWN_SUBSTRATE"
	// substrateNotEvaluable means that a package's subject is a world, on which no agent can be run.
	substrateNotEvaluable fault.Code = "SUBSTRATE_NOT_EVALUABLE"
	// sourcePrebound means that a source already holds an id, which only packing may compute.
	sourcePrebound fault.Code = "SOURCE_PREBOUND"
	// memberCollision means that two files would have one name in the package.
	memberCollision fault.Code = "MEMBER_COLLISION"
	// policyTargetMissing means that a task pins a world that is not a file of the subject.
	policyTargetMissing fault.Code = "POLICY_TARGET_MISSING"
	// rewardMissing means that a reward that env.json lists cannot be read.
	rewardMissing fault.Code = "REWARD_MISSING"
	// rewardDuplicateRef means that env.json lists a reward twice.
	rewardDuplicateRef fault.Code = "REWARD_DUPLICATE_REF"
	// rewardDuplicateID means that two rewards have the same contents, and so one id.
	rewardDuplicateID fault.Code = "REWARD_DUPLICATE_ID"
	// taskMissing means that a task's file is missing or cannot be read.
	taskMissing fault.Code = "TASK_MISSING"
	// taskDuplicateRef means that env.json lists a task twice.
	taskDuplicateRef fault.Code = "TASK_DUPLICATE_REF"
	// taskDuplicateID means that two tasks have the same contents, and so one id.
	taskDuplicateID fault.Code = "TASK_DUPLICATE_ID"
	// taskUnbound means that a task's reward_spec is not one of the rewards in env.json.
	taskUnbound fault.Code = "TASK_UNBOUND"
	// splitUnknown means that no split has that name.
	splitUnknown fault.Code = "SPLIT_UNKNOWN"
	// splitEmpty means that the split has no tasks.
	splitEmpty fault.Code = "SPLIT_EMPTY"
	// splitDuplicate means that a split lists a task twice.
	splitDuplicate fault.Code = "SPLIT_DUPLICATE"
	// splitUnresolved means that a split lists something that is not one of the tasks.
	splitUnresolved fault.Code = "SPLIT_UNRESOLVED"
	// subjectMalformed means that an environment's subject does not have its format's shape.
	subjectMalformed fault.Code = "SUBJECT_MALFORMED"
	// subjectKind means that the subject's kind does not suit the substrate.
	subjectKind fault.Code = "SUBJECT_KIND"
	// subjectPrebound means that a source's subject already holds its id.
	subjectPrebound fault.Code = "SUBJECT_PREBOUND"
	// subjectPath means that a path of the subject is not a plain relative one.
	subjectPath fault.Code = "SUBJECT_PATH"
	// subjectMissing means that a file or folder of the subject is missing.
	subjectMissing fault.Code = "SUBJECT_MISSING"
	// subjectNoProfile means that a world names no profile.
	subjectNoProfile fault.Code = "SUBJECT_NO_PROFILE"
	// subjectUnlowerable means that the subject is a world that does not lower.
	subjectUnlowerable fault.Code = "SUBJECT_UNLOWERABLE"
	// subjectDef means that the snapshot definition is written wrongly.
	subjectDef fault.Code = "SUBJECT_DEF"
	// subjectRoot means that the snapshot definition's root is not a plain relative path.
	subjectRoot fault.Code = "SUBJECT_ROOT"
	// subjectEmpty means that the snapshot definition includes no file.
	subjectEmpty fault.Code = "SUBJECT_EMPTY"
	// subjectDrift means that a file under the subject's root is neither included nor excluded.
	subjectDrift fault.Code = "SUBJECT_DRIFT"
	// subjectModeNoncanonical means that a file of the subject has a mode other than 0644 or 0755.
	subjectModeNoncanonical fault.Code = "SUBJECT_MODE_NONCANONICAL"
	// distributionMalformed means that the distribution in env.json does not have its format's shape.
	distributionMalformed fault.Code = "DISTRIBUTION_MALFORMED"
	// distributionEntrypoint means that the distribution's entrypoint is not in its documentation.
	distributionEntrypoint fault.Code = "DISTRIBUTION_ENTRYPOINT"
	// distributionPathUnsafe means that the distribution lists a path that is not a plain relative one.
	distributionPathUnsafe fault.Code = "DISTRIBUTION_PATH_UNSAFE"
	// distributionDuplicate means that the distribution lists a path twice.
	distributionDuplicate fault.Code = "DISTRIBUTION_DUPLICATE"
	// distributionCollision means that the distribution lists a path that the package uses for something else.
	distributionCollision fault.Code = "DISTRIBUTION_COLLISION"
	// distributionMissing means that a file that the distribution lists is missing.
	distributionMissing fault.Code = "DISTRIBUTION_MISSING"
	// manifestNoncanonical means that a list in environment.json is not sorted by id, or has a repeat.
	manifestNoncanonical fault.Code = "MANIFEST_NONCANONICAL"
	// reopenManifest means that a package's environment.json cannot be read.
	reopenManifest fault.Code = "REOPEN_MANIFEST"
	// reopenEnvID means that the contents of environment.json do not give its id.
	reopenEnvID fault.Code = "REOPEN_ENV_ID"
	// reopenReward means that a reward of a package cannot be read.
	reopenReward fault.Code = "REOPEN_REWARD"
	// reopenRewardID means that a reward's contents do not give its id.
	reopenRewardID fault.Code = "REOPEN_REWARD_ID"
	// reopenTask means that a task of a package cannot be read.
	reopenTask fault.Code = "REOPEN_TASK"
	// reopenTaskID means that a task's contents do not give its id.
	reopenTaskID fault.Code = "REOPEN_TASK_ID"
	// reopenSubject means that a package's snapshot or world cannot be read.
	reopenSubject fault.Code = "REOPEN_SUBJECT"
	// reopenSubjectID means that a package's snapshot or world does not give its id.
	reopenSubjectID fault.Code = "REOPEN_SUBJECT_ID"
	// reopenSubjectBytes means that a package's subject is not the one that was packed.
	reopenSubjectBytes fault.Code = "REOPEN_SUBJECT_BYTES"
	// closureReward means that a task's reward is not one of the environment's.
	closureReward fault.Code = "CLOSURE_REWARD"
	// closureSubjectBinding means that a task's subject is not the environment's.
	closureSubjectBinding fault.Code = "CLOSURE_SUBJECT_BINDING"
	// closureSplit means that a split names a task that the environment lacks.
	closureSplit fault.Code = "CLOSURE_SPLIT"
	// closureVerifier means that a task requires a signal that its reward lacks, or lists one as both required and not applicable.
	closureVerifier fault.Code = "CLOSURE_VERIFIER"
	// closureRunPolicy means that a task's test plan names no runner profile.
	closureRunPolicy fault.Code = "CLOSURE_RUN_POLICY"
	// templateUnknown means that trvs init has no template with that name.
	templateUnknown fault.Code = "TEMPLATE_UNKNOWN"
	// scenarioUnreadable means that a scenario's file is missing or cannot be read.
	scenarioUnreadable fault.Code = "SCENARIO_UNREADABLE"
)
