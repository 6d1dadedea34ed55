"""Who is let in: threshold, enrolment rules, lockout and the state machine."""
