"""Every word by which the product tells a program why. A released word keeps its meaning."""

from typing import Literal, get_args

# What spoils a scan through no fault of the finger, and so does not count as a failure.
Circumstance = Literal["sunlight", "flicker", "short_finger"]

# Why a finger is to be placed again.
Hint = Literal[
    "no_finger",
    "too_dark",
    "too_bright",
    "too_small",
    "no_veins",
    "hold_still",
    "clean_window",
    "change_pose",
    "different_finger",
    "not_live",
    "not_flesh",
    "no_pulse",
    "too_slow",
    Circumstance,
]

# Why a finger that was searched for opens nothing.
Denial = Literal[
    "unknown_finger", "ambiguous", "disabled", "past_last_day", "clock_wrong", "bad_record"
]

# Why the scanner is out of order.
CameraFault = Literal[
    "camera_busy", "camera_forbidden", "camera_missing", "camera_stalled", "camera_unsupported"
]
BoardFault = Literal[
    "board_busy",
    "board_forbidden",
    "board_incompatible",
    "board_missing",
    "board_reset",
    "board_resting",
    "board_silent",
]
# Camera and board answer, and yet no finger could be scanned.
SensorFault = Literal["stuck_sensor", "dead_sensor", "chattering_sensor"]
PictureFault = Literal["frozen_camera", "no_light"]
StoreFailure = Literal[
    "store_busy",
    "store_damaged",
    "store_forbidden",
    "store_full",
    "store_key",
    "store_missing",
    "store_newer",
]
Fault = Literal[
    "starting", "site_stale", CameraFault, BoardFault, SensorFault, PictureFault, StoreFailure
]

VerdictReason = Literal["recognised", "too_many_failures", Denial, Hint, Fault]

# Why a site cannot be followed or changed just now.
SiteFailure = Literal[
    "missing_extra",
    "site_busy",
    "site_key",
    "site_missing",
    "site_newer",
    "site_refused",
    "site_unreachable",
    "site_untrusted",
]

# Why the calibration on file is not in use.
Uncalibrated = Literal[
    "not_calibrated",
    "calibration_damaged",
    "calibration_newer",
    "calibration_other_board",
    "calibration_other_camera",
]

# What `calibrate` can find wrong with the scanner, and with the way in which it was run.
Defect = Literal[
    "banding",
    "chattering_sensor",
    "dead_led",
    "dead_sensor",
    "dirty_window",
    "frozen_camera",
    "lost_frames",
    "miswired_led",
    "no_shadow",
    "noisy_picture",
    "not_live",
    "poor_tone",
    "stray_light",
    "stuck_sensor",
    "too_bright",
    "too_dark",
    "weak_led",
]
Mishandling = Literal["diffuser_moved", "no_diffuser", "not_a_diffuser"]

FoundDefect = Literal[
    "found_banding",
    "found_chattering_sensor",
    "found_dead_led",
    "found_dead_sensor",
    "found_dirty_window",
    "found_frozen_camera",
    "found_lost_frames",
    "found_miswired_led",
    "found_no_shadow",
    "found_noisy_picture",
    "found_not_live",
    "found_poor_tone",
    "found_stray_light",
    "found_stuck_sensor",
    "found_too_bright",
    "found_too_dark",
    "found_weak_led",
]
DEFECT_WARNINGS: dict[Defect, FoundDefect] = dict(
    zip(get_args(Defect), get_args(FoundDefect), strict=True)
)

# What is wrong with a scanner that still scans.
HealthWarning = Literal[
    "bad_records",
    "calibration_stale",
    "chattering_sensor",
    "clean_window",
    "clock_wrong",
    "controls_changed",
    "dead_sensor",
    "housekeeping_failed",
    "maintenance",
    "many_failures",
    "prints_not_checked",
    "retention_shortened",
    Circumstance,
    FoundDefect,
    SiteFailure,
    StoreFailure,
    Uncalibrated,
]

# What can be wrong with one person's record.
Flaw = Literal["entry_damaged", "entry_newer", "code_damaged", "picture_damaged", "no_code"]

# How a finger's recent matches at one scanner are going. A weak one should be enrolled again.
Trend = Literal["steady", "falling", "weak"]

# Why a change would break what must hold among people.
Breach = Literal["already_enrolled", "card_taken", "lookalike_id"]

# Why a request failed.
Failure = Literal[
    "bad_finger",
    "bad_name",
    "bad_picture",
    "bad_record",
    "bad_request",
    "bad_samples",
    "bad_settings",
    "bad_template",
    "bad_tip",
    "busy",
    "calibration_not_saved",
    "cancelled",
    "changed_meanwhile",
    "clock_wrong",
    "different_fingers",
    "forbidden",
    "internal_error",
    "no_samples",
    "not_a_picture",
    "not_simulated",
    "picture_too_large",
    "removed",
    "timeout",
    "too_fast",
    "too_large",
    "unknown_fault",
    "unknown_finger",
    "unknown_part",
    "unknown_user",
    "unreadable_picture",
    "would_replace",
    Breach,
    Fault,
    Hint,
    SiteFailure,
]

# What a screen is told of why someone was refused, or not enrolled.
Refusal = Literal["not_allowed", Failure]

# Why a command failed on its own side of the sockets, or what `doctor` found.
LocalFailure = Literal[
    "already_joined",
    "already_running",
    "ambiguous_folder",
    "backup_damaged",
    "backup_newer",
    "bad_address",
    "bad_ca",
    "bad_channel_key",
    "bad_day",
    "bad_device",
    "bad_encoding",
    "bad_key",
    "bad_pattern",
    "bad_permissions",
    "bad_recording",
    "bad_serial",
    "bad_site_key",
    "bad_state_dir",
    "bad_text",
    "bad_time",
    "bad_trace",
    "bad_url",
    "blank",
    "camera_slow",
    "cannot_listen",
    "disk_low",
    "duplicates",
    "exists",
    "file_error",
    "file_exists",
    "firmware_differs",
    "flash_failed",
    "foreign_key",
    "install_failed",
    "key_exists",
    "key_refused",
    "missing_tool",
    "no_channel_key",
    "no_configuration",
    "no_daemon",
    "no_fingers",
    "no_key",
    "no_passphrase",
    "no_port",
    "no_screen",
    "no_site",
    "no_systemd",
    "no_templates",
    "no_verdict",
    "not_a_backup",
    "not_checked",
    "not_empty",
    "not_installed",
    "not_paired",
    "not_revoked",
    "not_root",
    "nothing_to_compare",
    "password_in_url",
    "port_unavailable",
    "restart_needed",
    "scanner_died",
    "site_backup",
    "site_behind",
    "site_clash",
    "site_exists",
    "store_exists",
    "system_error",
    "tls_required",
    "too_many_pictures",
    "tool_failed",
    "unknown_key",
    "unknown_method",
    "unreadable_folder",
    "weak_passphrase",
    "wrong_passphrase",
]

Reason = Literal[Failure, LocalFailure, HealthWarning, Defect]
