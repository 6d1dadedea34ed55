# The screen in German. To use it, copy it beside the configuration and set `screen.texts` there.
# For another language, translate the values. Whatever is left out stays English.

language: de

# The large line.
titles:
  place: Finger auflegen
  place_again: Erneut auflegen
  push_further: Weiter einschieben
  lay_flat: Finger flach auflegen
  hold_still: Still halten
  lift: Finger abheben
  welcome: Willkommen
  refused: Nicht erkannt
  not_allowed: Kein Zutritt
  try_again: Noch einmal
  wait: Bitte warten
  saving: Wird gespeichert
  enrolled: Finger gespeichert
  not_enrolled: Nicht gespeichert
  maintenance: Wartung
  out_of_order: Außer Betrieb

# The line below it.
details:
  place: Bis zum Anschlag einschieben
  push_further: Die Fingerspitze muss das Ende berühren
  lay_flat: Der ganze Finger muss aufliegen
  keep_still: Einige Sekunden still halten
  new_pose: Den Finger leicht nach links rollen
  other_pose: Jetzt leicht nach rechts rollen
  refused: Finger abheben und erneut versuchen
  not_allowed: Bitte am Empfang melden
  wait: Nächster Versuch in {seconds} s
  enrolling: "Registrierung:"
  time_left: noch {seconds} s
  not_enrolled: Bitte an das Personal wenden
  maintenance: Gleich wieder bereit
  out_of_order: Bitte an das Personal wenden

# Why a finger is to be placed again.
hints:
  no_finger: Einen Finger gerade auflegen
  too_small: Einen größeren Finger ganz einschieben
  too_dark: Handschuh oder Pflaster abnehmen
  too_bright: Das Fenster ganz mit dem Finger bedecken
  hold_still: Bis zur Antwort still halten
  no_veins: Weniger drücken oder die Hand wärmen
  clean_window: Zuerst das Fenster abwischen
  not_live: Finger flach auflegen und still halten
  too_slow: Der Scanner war zu langsam
  change_pose: Den Finger diesmal etwas mehr drehen
  different_finger: Jedes Mal denselben Finger verwenden
  sunlight: Zu viel Sonne, den Scanner mit der anderen Hand abschirmen
  flicker: Das Licht flackert, den Scanner abschirmen
  short_finger: Ganz einschieben oder einen längeren Finger nehmen
  other: Finger abheben und erneut auflegen

# Why an enrolment ended badly.
failures:
  timeout: Die Zeit ist abgelaufen
  cancelled: Der Vorgang wurde abgebrochen
  already_enrolled: Dieser Finger ist schon gespeichert
  would_replace: Unter diesem Namen ist ein anderer Finger gespeichert
  different_fingers: Die Aufnahmen zeigen verschiedene Finger
  clean_window: Das Fenster muss gereinigt werden
  fault: Der Scanner hatte eine Störung

fingers:
  left_thumb: Linker Daumen
  left_index: Linker Zeigefinger
  left_middle: Linker Mittelfinger
  left_ring: Linker Ringfinger
  left_little: Linker kleiner Finger
  right_thumb: Rechter Daumen
  right_index: Rechter Zeigefinger
  right_middle: Rechter Mittelfinger
  right_ring: Rechter Ringfinger
  right_little: Rechter kleiner Finger
