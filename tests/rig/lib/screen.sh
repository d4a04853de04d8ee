# shellcheck shell=bash
# Judges by pixels, because a server's replies can say "shown" of a toast that nobody sees.

# shoot NAME keeps a screenshot.
shoot() {
  grab_screen >"/tmp/$1.ppm"
  pnmtopng -quiet "/tmp/$1.ppm" >"/opt/results/$1.png"
}

# pixels_between NAME NAME counts those that differ.
pixels_between() {
  pamarith -difference "/tmp/$1.ppm" "/tmp/$2.ppm" | ppmtopgm |
    pamfunc -quiet -max=1 | pamsumm -sum -brief
}

# The smallest banner has 12,000 pixels. A panel's clock and icons change far fewer.
has_banner() { (($(pixels_between 0-empty "$1") > 8000)); }

# banner_height NAME counts the rows of pixels in which a banner's width differs from the empty desktop.
banner_height() {
  pamarith -difference /tmp/0-empty.ppm "/tmp/$1.ppm" | ppmtopgm | pamfunc -quiet -max=1 | pamtable |
    awk 'gsub(/1/, "") > 200 { rows++ } END { print rows + 0 }'
}

# A desktop takes its bus name well before it has drawn itself.
screen_is_still() {
  shoot 0-empty
  sleep 5
  grab_screen >/tmp/later.ppm
  (($(pixels_between 0-empty later) == 0))
}

# shows_new_banner NAME EARLIER_NAME
shows_new_banner() {
  shoot "$1"
  has_banner "$1" && (($(pixels_between "$1" "$2") > 500))
}

shows_no_banner() {
  stay_active
  shoot "$1"
  ! has_banner "$1"
}

shows_banner_after_20s() {
  for _ in {1..20}; do
    stay_active
    sleep 1
  done
  shoot "$1"
  has_banner "$1"
}
